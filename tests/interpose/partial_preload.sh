#!/bin/bash
# A job with only some ranks preloaded ends with the cause, whatever the other ranks do next.
# Every job has to wait for the roll call's deadline, so they all run at once.
# shellcheck source=tests/interpose/common.sh
source "$(dirname "$0")/common.sh"

# check CALL RANKS, where RANKS has a letter for each rank: y if it is preloaded, n if not.
check() {
  local call=$1 ranks=$2 parts=() log=$scratch/$1.log status=0
  for ((rank = 0; rank < ${#ranks}; ++rank)); do
    parts+=(: -n 1 env)
    if [[ ${ranks:rank:1} == y ]]; then
      parts+=(LD_PRELOAD="$LIBRARY")
    fi
    parts+=("$PROGRAMS/first-call-$FAMILY" "$call")
  done
  launch "${parts[@]:1}" > "$log" 2>&1 || status=$?
  case $status in
    0 | 124 | 137) fail "$call on $ranks ended with status $status: $(cat "$log")" ;;
  esac
  expect_lines 1 'tutti: not all ranks were preloaded.*-x LD_PRELOAD.*MPMD' "$log"
  expect_lines 0 "$call returned" "$log"
}

jobs=()
for job in allreduce:yn iallreduce:ny ibarrier:yn dup:ny wildcard:nyy finalize:yn; do
  check "${job%:*}" "${job#*:}" &
  jobs+=($!)
done
status=0
for job in "${jobs[@]}"; do
  wait "$job" || status=1
done
exit $status
