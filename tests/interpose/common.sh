# shellcheck shell=bash
# What the tests of this folder share. Meson sets LIBRARY (libtutti.so) and PROGRAMS (this folder in
# the build tree) and, for a test of one MPI, FAMILY and LAUNCHER.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
unset "${!TUTTI_@}"
# The clock starts races, so with them no test could say how many calls Tutti must serve. A test
# gets the default by setting this, or TUTTI_RACE, to nothing.
races=0

fail() {
  echo "FAIL: $*" >&2
  exit 1
}

# launch LAUNCHER-ARGUMENTS...
launch() {
  local options=()
  if [[ $FAMILY == openmpi ]]; then
    options=(--oversubscribe --bind-to none --mca mpi_yield_when_idle 1)
  fi
  # Open MPI jobs that start together race for their session folder.
  TMPDIR=$(mktemp -d -p "$scratch") TUTTI_RACE=$races \
    timeout -k 5 60 "$LAUNCHER" "${options[@]}" "$@" < /dev/null
}

# preloaded RANKS [VARIABLE=VALUE...] PROGRAM [ARGUMENT...]
preloaded() {
  launch -n "$1" env LD_PRELOAD="$LIBRARY" "${@:2}"
}

# expect_lines COUNT PATTERN FILE
expect_lines() {
  local count
  count=$(grep -c -- "$2" "$3" || true)
  [[ $count == "$1" ]] || fail "$count lines match '$2', not $1, in:"$'\n'"$(cat "$3")"
}
