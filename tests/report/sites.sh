#!/bin/bash
# Late ranks and call sites in real jobs. A sleep lasts at least as long as it is asked to, so no case
# rests on the machine's speed.
# shellcheck source=tests/mpi/common.sh
source "$(dirname "$0")/../mpi/common.sh"

sources=$(dirname "$(realpath "$0")")
late=$PROGRAMS/late-$FAMILY

# holds JQ-CONDITION
holds() {
  jq --exit-status "$1" "$report" > /dev/null || fail "not $1 in:"$'\n'"$(cat "$report")"
}

# line_of MARK [FILE]
line_of() {
  grep -nF "/* $1 */" "$sources/${2:-late.c}" | cut -d: -f1
}

# blames RANK MARK FRAME [FILE]
blames() {
  holds ".late_ranks[0].rank == $1 and .late_ranks[0].seconds > 0.25"
  holds ".call_sites[0] | .late_rank == $1 and .waiting_seconds > 0 and
    (.frames[$3] | .line == $(line_of "$2" "${4:-}") and (.file | endswith(\"${4:-late.c}\")))"
}

in_every_way() {
  local way disabled
  for disabled in 0 1; do
    for way in bcast halo wait poll; do
      succeeds preloaded 2 TUTTI_REPORT="$report" TUTTI_DISABLE=$disabled "$late" $way 1
      blames 1 $way 0
    done
    succeeds preloaded 2 TUTTI_REPORT="$report" TUTTI_DISABLE=$disabled "$late" wrapped 0
    blames 0 wrapped 1
    holds '.call_sites[0] | .call == "MPI_Allreduce" and .count == 20 and .frames[0].function == "sum_on"'
    holds '.waiting_seconds > 0 and .waiting_seconds <= .collective_seconds'
  done
}

across_hosts() {
  "$hosts" --probe
  succeeds on_hosts 3 2 TUTTI_REPORT="$report" "$late" halo 4
  blames 4 halo 0
  holds '.late_ranks[0].host | endswith("3")'
}

with_threads() {
  succeeds preloaded 2 TUTTI_REPORT="$report" "$late" threads 0
  holds '.collective_seconds > 0 and .collective_seconds + .other_mpi_seconds < .job_seconds'
}

without_debug_information() {
  strip --strip-debug -o "$scratch/symbols" "$late"
  succeeds preloaded 2 TUTTI_REPORT=- "$scratch/symbols" wrapped 0
  says '^MPI_Allreduce .* sum_on (symbols+0x[0-9a-f]*) < meet'
  strip -o "$scratch/bare" "$late"
  succeeds preloaded 2 TUTTI_REPORT=- "$scratch/bare" wrapped 0
  says '^MPI_Allreduce .* bare+0x[0-9a-f]* < bare+'
}

in_fortran() {
  "$FORTRAN" -g -o "$scratch/late" "$sources/late.f90"
  succeeds preloaded 2 TUTTI_REPORT="$report" "$scratch/late"
  blames 1 second 0 late.f90
}

in_messages() {
  local job
  for job in 'preloaded 2' 'preloaded 2 TUTTI_REPORT=-' 'preloaded 2 TUTTI_TRANSPORT=mpi'; do
    # shellcheck disable=SC2086
    aborts $job "$late" mismatch 1
    says '^  on MPI_COMM_WORLD$'
    says '^  rank 0 called MPI_Allreduce in sum_on (late.c:[0-9]*)$'
    says "^  rank 1 called MPI_Barrier in meet (late.c:$(line_of mismatch))\$"
  done
  aborts preloaded 2 TUTTI_TIMEOUT=0.2 "$late" threads 0
  says '^  on \(an unnamed communicator of 2 ranks\|MPI_COMM_WORLD\)'
  says '^  rank 1 called MPI_Allreduce in sum_on (late.c:[0-9]*)$'
}

"$@"
