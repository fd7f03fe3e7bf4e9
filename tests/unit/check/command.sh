#!/bin/bash
# command.sh TUTTI: what the command prints, and how it answers mistakes.
set -euo pipefail
tutti=$1

# expect STATUS PATTERN ARGUMENT...
expect() {
  local output status=0
  output=$("$tutti" "${@:3}" 2>&1) || status=$?
  if ((status != $1)) || ! grep -qE -- "$2" <<<"$output"; then
    printf 'tutti %s gave status %s, not %s with "%s":\n%s\n' "${*:3}" "$status" "$1" "$2" "$output"
    exit 1
  fi
}

expect 0 '^tutti [0-9]+\.[0-9]+\.[0-9]+$' --version
expect 2 '^Usage: tutti'
expect 2 '^tutti: .*chek.*tutti --help' chek
expect 0 '^allreduce +ring +[A-Za-z]' algorithms
expect 0 '^alltoall +bruck +.*radix=' algorithms MPI_Alltoall
expect 2 '^tutti: unknown collective "allreduse"; use one of: allreduce, ' algorithms allreduse
expect 0 '^1 proved, 0 failed$' check allreduce RING --max-ranks 5
expect 2 '^tutti: unknown allreduce algorithm "rign"' check allreduce rign
expect 2 '^tutti: .*no schedule' check allreduce host
expect 2 '^tutti: --max-ranks: .*tutti check --help' check --max-ranks 1
expect 2 '^tutti: .*--max-ranks' check --max-ranks many
