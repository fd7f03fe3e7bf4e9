#!/bin/bash
# Races in the job, and what the report makes of them. No case rests on the machine's speed: where
# it matters who wins, rigged_clock.c decides.
# shellcheck source=tests/mpi/common.sh
source "$(dirname "$0")/../mpi/common.sh"

races=
loops=$PROGRAMS/loops
one_way=$PROGRAMS/one-way
in_flight=$PROGRAMS/in-flight
table=$scratch/learned.toml
rigged=(LD_PRELOAD="$LIBRARY $PROGRAMS/librigged-clock.so")
often=("${rigged[@]}" TUTTI_RACE=often TUTTI_REPORT="$report")
slow_tutti=("${rigged[@]}" TUTTI_TRANSPORT=fabric SEND_MS=50)
native='[.calls[] | select(.algorithm == "host" and .reason == "raced in the job" and
  .collective != "barrier")]'

# holds JQ-CONDITION
holds() {
  jq --exit-status "$1" "$report" > /dev/null || fail "not $1 in:"$'\n'"$(cat "$report")"
}

finding_the_native_mpi() {
  local job=("${slow_tutti[@]}" TUTTI_REPORT="$report")
  succeeds preloaded 2 "${job[@]}" TUTTI_LEARN="$table" "$loops" allgather 30000
  holds '.calls_passed > .calls_served and .calls_served > 0'
  holds 'any(.calls[]; .algorithm == "host" and .reason == "raced in the job")'
  says 'collective = "allgather"' "$table"
  succeeds preloaded 2 "${job[@]}" TUTTI_RACE=0 "$loops" allgather 9000
  holds '.calls_passed == 0 and .saved_seconds == null'

  succeeds preloaded 3 "${job[@]}" TUTTI_RACE=often TUTTI_LEARN="$table" "$loops" sums 100
  says 'collective = "allreduce"' "$table"
  succeeds preloaded 2 "${job[@]}" TUTTI_TABLE="$table" "$loops" allgather 10
  holds '.calls_served == 0 and .calls_passed == 20'

  echo 'no table' > "$table"
  succeeds preloaded 2 TUTTI_LEARN="$table" "$loops" allgather 10
  says_once 'TUTTI_LEARN: .*learned.toml:1'
  says '^no table$' "$table"
}

# The calls in which a rank need not wait for all, or ranks share no size.
racing_one_way() {
  succeeds preloaded 3 "${often[@]}" "$one_way" every 700
  holds "$native | map(.collective) | unique | length == 9"
  succeeds preloaded 3 "${often[@]}" "$one_way" ahead 900
  holds "$native | map(.collective) | unique | length == 2"
  succeeds preloaded 3 "${often[@]}" "$one_way" roomy 700
  holds "$native == []"
  "$hosts" --probe
  succeeds on_hosts 2 2 "${often[@]}" "$one_way" every 400
  holds "$native | map(.collective) | unique | length == 9"
}

racing_in_flight() {
  local raced="$native | map(.collective) | unique"
  succeeds preloaded 3 "${often[@]}" "$in_flight" every 500
  holds "$raced"' == ["alltoallw", "iallreduce", "ibarrier", "ibcast", "ineighbor_alltoall",
    "neighbor_alltoall"]'
  # On a ring of two, both neighbours are one rank, which some MPIs get wrong.
  succeeds preloaded 2 "${often[@]}" "$in_flight" every 500
  holds "$raced"' == ["alltoallw", "iallreduce", "ibarrier", "ibcast"]'
  succeeds preloaded 3 "${often[@]}" "$in_flight" ahead 6
  holds "$raced"' == ["iallreduce"]'
  succeeds preloaded 2 "${often[@]}" "$in_flight" sums 300
  holds "$raced == []"
  succeeds preloaded 3 "${rigged[@]}" TUTTI_RACE=often "$in_flight" every 500
  succeeds preloaded 2 "${slow_tutti[@]}" TUTTI_REPORT="$report" "$in_flight" votes 40000
  holds "$native"' | map(select(.collective == "iallreduce").count) | add > 40000'
}

# The native MPI wins the short Bcasts, and Tutti the longer ones that follow.
following_phases() {
  local job=("${slow_tutti[@]}" NATIVE_MS=2000 TUTTI_REPORT="$report" TUTTI_LEARN="$table")
  succeeds preloaded 2 "${job[@]}" "$one_way" phases 25000
  holds '.calls_passed > 20000 and .calls_served > 40000'
  # In the end it is Tutti's own choice that wins, which needs no rule.
  says '^mpi = "Open MPI ' "$table"
  expect_lines 0 '"bcast"' "$table"
}

# same_hash COMMAND...: with and without races.
same_hash() {
  succeeds "$@" TUTTI_RACE=0 "$loops" sums 400
  grep '^hash' "$log" > "$scratch/hashes"
  succeeds "$@" TUTTI_RACE=often TUTTI_REPORT="$report" "$loops" sums 400
  holds '.calls_passed == 0 and any(.calls[]; .reason == "raced in the job")'
  (($(cat "$scratch/hashes" "$log" | grep '^hash' | sort -u | wc -l) == 1)) ||
    fail "a race changed a sum:"$'\n'"$(cat "$scratch/hashes" "$log")"
}

keeping_bits() {
  same_hash preloaded 5
  "$hosts" --probe
  same_hash on_hosts 3 2
}

# These costs make the model cut a vector into segments of a few bytes.
overruling_a_table() {
  printf 'version = 1\n[[link]]\nkind = "network"\nts_us = 0.001\ntw_ns_per_byte = 1000\ngap_us = 0.001\n' > "$table"
  succeeds preloaded 2 "${slow_tutti[@]}" TUTTI_TABLE="$table" TUTTI_RACE=often "$PROGRAMS/heirs"
  says '^2 upsets'
}

saving_time() {
  succeeds preloaded 2 "${often[@]}" NATIVE_MS=1000 "$loops" sums 400
  holds '.saved_seconds > 0 and .saved_seconds_low > 0 and .calls_passed == 0 and .verdict == "faster"'
  succeeds preloaded 2 "${slow_tutti[@]}" TUTTI_ALGORITHM=allgather=ring \
    TUTTI_REPORT="$report" "$loops" allgather 10000
  holds '.saved_seconds < 0 and .calls_passed == 0'
}

outliving_an_abort() {
  aborts preloaded 2 TUTTI_REPORT="$report" "$loops" abort 10
  holds '.is_partial and .calls_served > 0 and .ranks == 2'
  aborts preloaded 2 TUTTI_DISABLE=1 TUTTI_REPORT="$report" "$loops" abort 10
  holds '.is_partial and .calls_served == 0 and .calls_passed > 0'
  # A pipe cannot take an early report back, and its reader leaves after the first.
  mkfifo "$scratch/pipe"
  timeout 60 cat "$scratch/pipe" > "$report" &
  succeeds preloaded 2 TUTTI_REPORT="$scratch/pipe" "$loops" sums 10
  wait $!
  holds '.is_partial == false and .calls_served > 0'
}

"$@"
