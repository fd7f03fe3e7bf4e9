# shellcheck shell=bash disable=SC2034
# What the scripts of this folder share. Each is run as SCRIPT CASE [ARGUMENT...], where CASE is one
# of its functions, with the variables that ../interpose/common.sh describes.
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=tests/interpose/common.sh
source "$here/../interpose/common.sh"

hosts=$here/../../scripts/hosts
suite=$PROGRAMS/suite-$FAMILY
mocks=$PROGRAMS/libcuda.so.1
log=$scratch/log
report=$scratch/report.json
# No table of the user's may steer a test.
export XDG_CONFIG_HOME=$scratch

skip() {
  echo "SKIP: $*"
  exit 77
}

# on_hosts [OPTION VALUE...] NETWORK RANKS-PER-HOST [VARIABLE=VALUE...] PROGRAM [ARGUMENT...]
on_hosts() {
  local options=()
  [[ $FAMILY == openmpi ]] || options=(--launcher "$LAUNCHER")
  while [[ $1 == --* ]]; do
    options+=("$1" "$2")
    shift 2
  done
  "$hosts" --timeout 60 "${options[@]}" "$1" "$2" none \
    env LD_PRELOAD="$LIBRARY" TUTTI_RACE="$races" "${@:3}" < /dev/null
}

# succeeds COMMAND...: its output goes to the log.
succeeds() {
  "$@" > "$log" 2>&1 || fail "status $? from $*:"$'\n'"$(cat "$log")"
}

# aborts COMMAND...: the job must end by itself, and badly.
aborts() {
  local status=0 start=$SECONDS
  "$@" > "$log" 2>&1 || status=$?
  ((status != 0 && SECONDS - start < 50)) || fail "status $status from $*:"$'\n'"$(cat "$log")"
}

says() {
  grep -q -- "$1" "${2:-$log}" || fail "nothing matches '$1' in:"$'\n'"$(cat "${2:-$log}")"
}

says_once() {
  expect_lines 1 "^tutti: .*$1" "$log"
}

is_silent() {
  expect_lines 0 '^tutti:' "$log"
}
