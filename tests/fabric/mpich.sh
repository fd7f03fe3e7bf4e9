#!/bin/bash
# The MPI suite under MPICH, on two emulated hosts. MPICH spins, so each has one rank.
# shellcheck source=tests/mpi/common.sh
source "$(dirname "$0")/../mpi/common.sh"

LIBRARY+=:$QUICK_DISCONNECT

# over TRANSPORT SUITE-ARGUMENT...
over() {
  "$hosts" --probe
  succeeds on_hosts 2 1 TUTTI_TRANSPORT="$1" TUTTI_REPORT="$report" "$suite" "${@:2}"
  grep '^ok' "$log"
  # shellcheck disable=SC2016 # The variable is jq's.
  jq --exit-status --arg wire "$1" \
    '.hosts == 2 and ([.calls[].transport] - ["", "shared"] | unique) == [$wire]' "$report" > /dev/null ||
    fail "not two hosts that talk over $1 alone:"$'\n'"$(cat "$report")"
}

blocking_over() {
  over "$1" --threads
}

# Over MPICH's own messages, such calls stay with MPICH.
in_flight() {
  over fabric every_form every_topology blocked_elsewhere start_is_local many_in_flight \
    crossed_starts mixed_requests freed_in_flight consensus truncated_in_flight
}

"$@"
