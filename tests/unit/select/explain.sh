#!/bin/bash
# `tutti explain` as a user runs it. Usage: explain.sh TUTTI
set -euo pipefail
tutti=$1
unset "${!TUTTI_@}"
export XDG_CONFIG_HOME=/nonexistent

# expect STATUS PATTERN ARGUMENT...
expect() {
  local output status=0
  output=$("$tutti" explain "${@:3}" 2>&1) || status=$?
  if ((status != $1)) || ! grep -Eq -- "$2" <<<"$output"; then
    printf 'explain %s: wanted status %s and /%s/, got %s and:\n%s\n' "${*:3}" "$1" "$2" "$status" "$output"
    exit 1
  fi
}

small=(allreduce --bytes 8 --hosts 1 --ranks-per-host 4)
expect 0 '^winner: short' "${small[@]}"
expect 0 '^ +host ' "${small[@]}"
expect 0 '^ring-add +[a-z]' "${small[@]}"
TUTTI_ALGORITHM=allreduce=ring expect 0 '^why: +forced' "${small[@]}"
TUTTI_ALGORITHM=allreduce=ring expect 0 '^winner: ring' iallreduce "${small[@]:1}"
TUTTI_ALGORITHM=allreduce_init=host expect 0 '^winner: host' MPI_Allreduce_init "${small[@]:1}"
expect 0 '^neighbor_alltoall gets the choice of alltoallv' neighbor_alltoall "${small[@]:1}"

measured=(allreduce --hosts 4 --ranks-per-host 1 --table format-1.toml)
expect 0 '^winner: max-digits' "${measured[@]}" --bytes '2 MiB' --op min-max
expect 0 '^winner: packed-sum' "${measured[@]}" --bytes 2m --op integer-sum
expect 0 '^ +host +- +[0-9.]+ ms' "${measured[@]}" --bytes 256k
expect 0 'mesh-hybrid' alltoall --bytes 64 --hosts 256 --ranks-per-host 1 --topology mesh:16x16
large=(allreduce --bytes 4m --hosts 8 --ranks-per-host 128)
expect 0 'network travel in messages of [0-9.]+ KiB' "${large[@]}"
expect 0 'shared memory travel in pieces of [0-9.]+ KiB' "${large[@]}"
expect 0 '^winner: ' barrier --hosts 400 --ranks-per-host 128
expect 0 'no algorithm to choose' bcast --bytes 8 --hosts 1 --ranks-per-host 1

expect 2 'use one of: allreduce' alreduce --bytes 8
expect 2 'limit of 65536' alltoall --bytes 1k --hosts 1000000 --topology torus:100x100x100
expect 2 'not a size' allreduce --bytes lots
expect 2 'such as --bytes' allreduce --hosts 2
expect 2 'absent.toml' "${small[@]}" --table absent.toml
expect 2 '16' alltoall --bytes 8 --hosts 5 --topology mesh:4x4
