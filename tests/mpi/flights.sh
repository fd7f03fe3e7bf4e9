#!/bin/bash
# Non-blocking, persistent and neighbourhood collectives.
# shellcheck source=tests/mpi/common.sh
source "$(dirname "$0")/common.sh"

cases=(--all-served every_form every_topology blocked_elsewhere start_is_local many_in_flight
  crossed_starts mixed_requests freed_in_flight consensus truncated_in_flight repeated_in_flight
  never_waited_for)
[[ $FAMILY != openmpi ]] || cases+=(own_ops_in_flight)

within_a_host() {
  preloaded "$1" "$suite" "${cases[@]}"
  preloaded "$1" "$suite" freed_while_active
  (($1 != 2)) || preloaded 2 "$suite" --threads random_threads --seconds=1
}

# over TRANSPORT RANKS
over() {
  preloaded "$2" TUTTI_TRANSPORT="$1" "$suite" "${cases[@]}"
}

across_hosts() {
  on_hosts 2 2 "$suite" "${cases[@]}"
}

# has_row COLLECTIVE ALGORITHM-PATTERN REASON-PATTERN
has_row() {
  jq --exit-status --arg name "$1" --arg algorithm "$2" --arg reason "$3" \
    '[.calls[] | select(.collective == $name)] | length > 0 and
     all((.algorithm | test($algorithm)) and (.reason | test($reason)))' "$report" > /dev/null ||
    fail "no such rows for $*:"$'\n'"$(cat "$report")"
}

named() {
  succeeds preloaded 2 TUTTI_REPORT="$report" TUTTI_VERIFY=1 \
    TUTTI_ALGORITHM=allreduce=ring,iscan=host,neighbor_allgather=host,alltoallw_init=host "$suite" a_few_forms
  has_row iallreduce ring forced
  has_row allreduce_init ring forced
  has_row iscan host forced
  has_row scan_init short ''
  has_row neighbor_allgather host forced
  has_row ineighbor_allgather host forced
  has_row alltoallw '' 'as alltoallv'
  has_row ialltoallw '' 'as alltoallv'
  has_row alltoallw_init host forced
}

mistaken() {
  local aspect
  for aspect in size form init neighbours; do
    aborts preloaded 2 "$suite" mismatch_in_flight --in="$aspect"
    says '^tutti: ranks disagree on a collective call: .*MPI_Allreduce (40 bytes, .*not blocking'
  done
  says MPI_Neighbor_alltoall
}

verified() {
  preloaded "$1" TUTTI_VERIFY=1 "$suite" --all-served every_form every_topology blocked_elsewhere \
    start_is_local crossed_starts consensus repeated_with_gaps freed_unstarted \
    one_sum --item=MPI_DOUBLE --init=1
}

found_out() {
  local mocked=(preloaded 2 LD_PRELOAD="$LIBRARY $mocks" MOCK=wrong-op TUTTI_VERIFY=1 "$suite" one_sum)
  aborts "${mocked[@]}" --item=MPI_INT
  says '^tutti: TUTTI_VERIFY: MPI_Iallreduce by short differs from the host'
  aborts "${mocked[@]}" --item=MPI_DOUBLE --init=1
  says '^tutti: TUTTI_VERIFY: MPI_Allreduce_init by short differs from the host'
  # Only the check can see a mismatch in a call that is passed on.
  aborts preloaded 2 TUTTI_VERIFY=1 TUTTI_ALGORITHM=allreduce=host "$suite" mismatch_in_flight --in=form
  says '^tutti: TUTTI_VERIFY: .*MPI_Allreduce on rank 1; MPI_Iallreduce on rank 0'
}

# What would need a call to such an MPI, while a rank is blocked in it, stays with that MPI.
without_hook() {
  succeeds preloaded 2 TUTTI_REPORT="$report" "$suite" a_few_forms
  has_row iallreduce short ''
  has_row iscan host "a program's op"
  succeeds preloaded 2 TUTTI_REPORT="$report" TUTTI_TRANSPORT=mpi "$suite" a_few_forms
  has_row iallreduce host 'between hosts'
  has_row alltoallw '' 'as alltoallv'
}

"$@"
