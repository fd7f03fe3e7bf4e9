#!/bin/bash
# Collectives among the rest of MPI.
# shellcheck source=tests/mpi/common.sh
source "$(dirname "$0")/common.sh"

cases=(made_from_groups duplicate_after_a_group rounding_of_the_start file_in_an_array
  error_beside_a_call errors_in_statuses freed_late_in_finalize completed_by_another_binding
  blocked_in_a_send --folder="$scratch")

# on RANKS, or on HOSTSxRANKS
on() {
  local start=(preloaded "$1")
  [[ $1 != *x* ]] || start=(on_hosts "${1%x*}" "${1#*x}")
  "${start[@]}" "$suite" --all-served "${cases[@]}"
  "${start[@]}" TUTTI_RACE= "$suite" --anywhere caches_that_differ
}

reads_refused_later() {
  local first
  # The native MPIs must do without it too.
  export OMPI_MCA_btl_vader_single_copy_mechanism=none UCX_TLS=^cma MPIR_CVAR_CH4_CMA_ENABLE=0
  for first in alltoall 'alltoall --strided=1' bcast allgather; do
    # shellcheck disable=SC2086  # It may have an option.
    preloaded "$1" TUTTI_ALGORITHM="${first% *}=shared:copies=1" "$suite" --all-served \
      reads_refused_later --first=$first
  done
}

# A long send there runs no progress hook. Ranks that have one processor start no thread for overlap.
over_ofi() {
  local ofi=(OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi 'OMPI_MCA_mtl_ofi_provider_include=tcp;ofi_rxm')
  on_hosts 1 2 "${ofi[@]}" taskset --cpu-list 0 "$suite" --all-served blocked_in_a_send
  on_hosts 2 1 "${ofi[@]}" taskset --cpu-list 0 "$suite" --all-served blocked_in_a_send
}

graphs() {
  preloaded 4 "$suite" --all-served graphs_after_calls_in_flight
}

long_items_in_races() {
  succeeds preloaded 2 TUTTI_RACE=often TUTTI_REPORT="$report" "$suite" --anywhere long_items_of_mixed_types
  if jq --exit-status '.host_mpi | startswith("Open MPI v4")' "$report" > /dev/null; then
    jq --exit-status 'all(.calls[] | select(.collective == "bcast"); .algorithm != "host")' "$report" \
      > /dev/null || fail "a race gave Open MPI 4 such a call"
  fi
}

"$@"
