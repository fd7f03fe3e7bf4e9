#!/bin/bash
# Jobs on two RDMA hosts. Each case runs within scripts/guest, and shows nothing about speed.
# shellcheck source=tests/mpi/common.sh
source "$(dirname "$0")/../mpi/common.sh"

ucx=(--mca pml ucx)
ofi=(--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include 'verbs;ofi_rxm')
cases=(--all-served smoke in_place every_form blocked_elsewhere crossed_starts)

# job [MPIRUN-OPTION...] env [VARIABLE=VALUE...] PROGRAM [ARGUMENT...]
job() {
  rm -f "$report"
  succeeds timeout -k 5 200 mpirun.openmpi -x LD_PRELOAD="$LIBRARY" -x TUTTI_RACE=0 \
    -x TUTTI_REPORT="$report" "$@"
}

# carried_by TRANSPORT NOTE
carried_by() {
  jq --exit-status --arg transport "$1" \
    '[.calls[] | select(.algorithm != "host" and .algorithm != "copy") | .transport] |
     length > 0 and all(contains($transport))' "$report" > /dev/null ||
    fail "not every call was carried by $1:"$'\n'"$(cat "$report")"
  says "$2" "$report"
}

over_verbs() {
  job env TUTTI_PROVIDER=verbs "$suite" "${cases[@]}" fresh_buffers far_ahead --folder="$scratch"
  carried_by fabric 'libfabric: verbs;ofi_rxm on roce'
  is_silent
}

# Run it as a user who cannot start libfabric's monitor of memory.
by_a_table() {
  ((EUID != 0)) || fail "this case is for another user than root"
  printf '%s\n' 'version = 1' '[machine]' 'provider = "verbs"' > "$scratch/table.toml"
  job env TUTTI_TABLE="$scratch/table.toml" "$suite" smoke fresh_buffers
  carried_by fabric 'libfabric: verbs;ofi_rxm on roce'
  is_silent
}

over_ucx() {
  job "${ucx[@]}" env "$suite" "${cases[@]}"
  carried_by mpi 'beside the faster roce'
}

# Calls in flight are served there only over Tutti's own endpoint, in the libfabric that both share.
over_ofi() {
  job "${ofi[@]}" env "$suite" smoke
  carried_by mpi 'beside the faster roce'
  job "${ofi[@]}" env TUTTI_PROVIDER=verbs "$suite" --all-served smoke fresh_buffers blocked_elsewhere
  carried_by fabric 'libfabric: verbs;ofi_rxm on roce'
}

scenarios() {
  succeeds timeout -k 5 200 mpirun.openmpi "$PROGRAMS/../fabric/scenarios" verbs "$@"
  expect_lines $# ': passed' "$log"
}

on_two_sockets() {
  job --host host1:4 --map-by socket --bind-to core --mca rtc hwloc \
    env TUTTI_ALGORITHM=allreduce=shared-tree,bcast=shared-tree "$suite" smoke
  carried_by shared '"shared-tree"'
  is_silent
}

"$@"
