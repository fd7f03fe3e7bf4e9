# Sourced by the tests of the `tutti` command, whose path is their first argument.
# shellcheck shell=bash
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
