#!/bin/bash
# What a user sees of the TUTTI_* variables, right and wrong.
# shellcheck source=tests/mpi/common.sh
source "$(dirname "$0")/common.sh"

misspelt() {
  succeeds preloaded 3 TUTTI_ALGORITM=x TUTTI_TRANSPORT=fabrik TUTTI_TIMEOUT=soon \
    TUTTI_ALGORITHM=allreduce=rign TUTTI_TOPOLOGY=mesh:4x4 TUTTI_ROOT=/opt "$suite" smoke
  says_once 'TUTTI_ALGORITM.*did you mean TUTTI_ALGORITHM'
  says_once 'TUTTI_TRANSPORT.*fabrik.*auto, fabric, mpi'
  says_once 'TUTTI_TIMEOUT.*soon'
  says_once 'TUTTI_ALGORITHM.*rign.*one of: host, .*ring'
  says_once 'TUTTI_TOPOLOGY.*16.* 1\b'
  expect_lines 5 '^tutti:' "$log"
}

tables() {
  local table=$scratch/table.toml
  printf 'version = 1\n\n[[rule]]\ncollective = "allgather"\nalgorithm = "rign"\n' > "$table"
  succeeds preloaded 3 TUTTI_TABLE="$table" "$suite" smoke
  says_once 'table.toml:5: .*rign.*built-in'
  succeeds preloaded 3 TUTTI_TABLE="$scratch/absent" "$suite" smoke
  says_once 'absent: .*built-in'

  # As an editor on Windows saves it, and in reach of rank 0 alone.
  printf '\xef\xbb\xbfversion = 1\r\n[[rule]]\r\nmax_size = "64 MiB"\r\nalgorithm = "Host"\r\n' > "$table"
  succeeds preloaded 3 TUTTI_TABLE="$scratch/absent" "$here/on_rank" 0 TUTTI_TABLE="$table" \
    "$suite" --on-host smoke
  is_silent
}

forcing() {
  succeeds preloaded 3 TUTTI_ALGORITHM='allreduce=ring-add, Bcast=HOST' TUTTI_REPORT="$report" \
    "$suite" --may-pass=2 smoke same_bits
  says_once 'allreduce=ring-add cannot serve'
  says '"algorithm": "ring-add"' "$report"
  says '"algorithm": "ring-gather"' "$report"
  says '"reason": "forced ring-add cannot serve' "$report"
  says '"calls_passed": 6\b' "$report"
}

disabling() {
  succeeds preloaded 3 TUTTI_DISABLE=1 "$suite" --on-host smoke
  is_silent
  for rank in 0 2; do
    succeeds preloaded 3 "$here/on_rank" $rank TUTTI_DISABLE=1 "$suite" --on-host smoke
    says_once "rank $rank has TUTTI_DISABLE=1"
  done
}

differing() {
  for setting in TUTTI_ALGORITHM=allreduce=ring TUTTI_TRANSPORT=mpi TUTTI_VERIFY=1 TUTTI_TIMEOUT=9; do
    succeeds preloaded 3 "$here/on_rank" 1 $setting "$suite" --on-host smoke
    says_once "settings differ.*rank 1 has $setting"
  done
  # Neither another spelling nor a report is a difference.
  succeeds preloaded 3 TUTTI_ALGORITHM=allreduce=ring \
    "$here/on_rank" 1 'TUTTI_ALGORITHM=MPI_Allreduce = RING' \
    "$here/on_rank" 2 TUTTI_REPORT="$report" "$suite" smoke
  is_silent
  says '"calls_served": 96\b' "$report"
}

# mismatch ASPECT PATTERN
mismatch() {
  aborts preloaded 3 TUTTI_VERIFY=1 "$suite" mismatch --in="$1"
  says "^tutti: TUTTI_VERIFY: .*$2"
}

verifying() {
  mismatch collective 'MPI_Allreduce on ranks 0.*1; MPI_Scan on rank 2'
  mismatch size '40 bytes on ranks 0.*1; 60 bytes on rank 2'
  mismatch op 'MPI_MAX of int32 on rank 2'
  mismatch type 'MPI_SUM of float on rank 2'
  mismatch root 'root.*0 on ranks 0.*1; 1 on rank 2'
  mismatch block 'MPI_Alltoallv: rank . sends [0-9]* bytes, but rank . expects'
  for sum in wrong-int-sum wrong-double-sum; do
    aborts preloaded 3 LD_PRELOAD="$LIBRARY $mocks" MOCK=$sum TUTTI_VERIFY=1 "$suite" same_bits in_place
    says "^tutti: TUTTI_VERIFY: MPI_Allreduce .*differs from the host"
  done
}

timing_out() {
  for count in 1 100000; do
    aborts preloaded 3 TUTTI_TIMEOUT=0.3 "$suite" latecomer --late=100000 --count=$count
    says '^tutti: .*MPI_Allreduce.*rank 1\b'
  done
  for setting in TUTTI_TRANSPORT=mpi TUTTI_ALGORITHM=allreduce=host; do
    aborts preloaded 2 TUTTI_TIMEOUT=0.3 $setting "$suite" latecomer --late=100000
    says '^tutti: .*MPI_Allreduce.*rank 1\b'
  done
  aborts preloaded 2 TUTTI_TIMEOUT=0.3 "$suite" queued_for_a_latecomer
  says '^tutti: .*MPI_Allreduce.*rank 1\b'
  succeeds preloaded 3 TUTTI_TIMEOUT=30 "$suite" latecomer --late=300
}

crowding() {
  local digest processor
  succeeds preloaded 5 "$suite" steady_bits
  digest=$(grep '^digest' "$log")
  processor=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
  succeeds preloaded 5 taskset --cpu-list "$processor" "$suite" steady_bits
  says "^$digest$"
}

reproducing() {
  local job=(TUTTI_REPRODUCIBLE=1 "$suite" reproducible)
  succeeds preloaded 5 "${job[@]}"
  succeeds preloaded 8 TUTTI_TABLE="$here/prefer_host.toml" "${job[@]}"
  succeeds preloaded 7 TUTTI_TRANSPORT=mpi "${job[@]}"
  succeeds preloaded 6 TUTTI_ALGORITHM=allreduce=ring,reduce=chain "${job[@]}"
  succeeds preloaded 2 TUTTI_REPRODUCIBLE=1 TUTTI_ALGORITHM=allreduce=host "$suite" --anywhere repeatable
  says_once 'allreduce=host.*TUTTI_REPRODUCIBLE'
}

reproducing_across_hosts() {
  "$hosts" --probe
  succeeds on_hosts 2 3 TUTTI_REPRODUCIBLE=1 "$suite" reproducible
  succeeds "$hosts" --timeout 60 3 2 none --map-by node \
    env LD_PRELOAD="$LIBRARY" TUTTI_REPRODUCIBLE=1 "$suite" reproducible
}

"$@"
