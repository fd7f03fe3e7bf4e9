#!/bin/bash
# tutti-calibrate as its users run it, and a job with its table. The arguments are tutti-calibrate,
# tutti-bench, tutti and a case.
# shellcheck source=tests/interpose/common.sh
source "$(dirname "$0")/../interpose/common.sh"

calibrate=$1 bench=$2 tutti=$3
hosts=$(dirname "$0")/../../scripts/hosts
log=$scratch/log table="$scratch/tables/my table.toml"
mkdir "$scratch/tables"

fails() {
  ! launch "$@" > "$log" 2>&1 || fail "no failure from: $*"$'\n'"$(cat "$log")"
}

one_host() {
  printf 'version = 1\n[[rule]]\ncollective = "scan"\nhosts = 77\nalgorithm = "host"\n' > "$table"
  # What a job script left in the environment must not steer the races.
  launch -n 2 env TUTTI_ALGORITHM=allreduce=host "$calibrate" -o "$table" --budget 2 > "$log" 2>&1
  expect_lines 1 '^\(cache\|host\)  *shared ' "$log"
  expect_lines 1 '^allreduce  *8 B' "$log"
  expect_lines 1 '^Expect a speed-up of ' "$log"
  expect_lines 0 'tutti:' "$log"
  expect_lines 1 '^hosts = 77$' "$table"
  eval "$(grep 'export TUTTI_TABLE=' "$log")"
  [[ $TUTTI_TABLE == "$table" ]] || fail "the line to paste names $TUTTI_TABLE"

  # A job, and `explain`, follow the same rule.
  launch -n 2 env TUTTI_REPORT="$scratch/run.json" "$bench" allreduce -m 8:8 -T mpi_double -i 3 -c \
    > "$log" 2>&1
  expect_lines 0 'tutti:' "$log"
  local reason
  reason=$(jq -r '.calls[] | select(.collective == "allreduce") | .reason' "$scratch/run.json")
  [[ $reason == "the table's rule at line "* ]] || fail "the job's reason is: $reason"
  "$tutti" explain allreduce --bytes 8 --hosts 1 --ranks-per-host 2 > "$log"
  expect_lines 1 "^why: *$reason\$" "$log"
  expect_lines 1 '^[* ]  *host  *-  *[0-9.]* [nmu]s' "$log"

  cp "$table" "$scratch/before"
  fails -n 2 timeout 1 "$calibrate" -o "$table"
  cmp "$table" "$scratch/before"
  [[ $(ls "$scratch/tables") == "${table##*/}" ]] || fail "left behind: $(ls "$scratch/tables")"

  fails -n 2 "$calibrate" -o "$scratch/absent/table"
  expect_lines 1 'cannot write .*absent.*No such file' "$log"
}

# refuses TEXT COMPLAINT
refuses() {
  printf '%b' "$1" | tee "$scratch/before" > "$table"
  fails -n 2 "$calibrate" -o "$table" --budget 1
  expect_lines 1 "my table.toml$2.*left as it is" "$log"
  expect_lines 0 '^Calibrating' "$log"
  cmp "$table" "$scratch/before"
}

sparing_a_table() {
  refuses 'version = 1\n[[rule]]\ncollective = "allgather"\nalgorithm = "rign"\n' ':4: .*rign'
  refuses 'version = 1\n[[rule\n' ':2'
  refuses 'version = 1\nmachine.mpi = "MPICH 1.0"\n' ' is for MPICH 1.0'

  # The mistake is made once the calibration has looked at the file.
  rm "$table"
  { launch -n 2 "$calibrate" -o "$table" --budget 2 2>&1 || echo 'It failed.'; } | while read -r line; do
    [[ $line != Calibrating* ]] || echo 'no table' > "$table"
    echo "$line"
  done > "$log"
  expect_lines 1 '^no table$' "$table"
  expect_lines 1 '^It failed' "$log"
  expect_lines 1 'my table.toml:1.*on the standard output instead' "$log"
  expect_lines 1 '^version = 1$' "$log"
}

across_hosts() {
  "$hosts" --probe
  "$hosts" --timeout 60 2 2 none "$calibrate" -o "$table" --budget 2 > "$log" 2>&1
  expect_lines 1 '^network  *fabric ' "$log"
  expect_lines 1 '^network  *mpi ' "$log"
  expect_lines 1 '^\(cache\|host\)  *shared ' "$log"
  "$tutti" explain allreduce --bytes 64m --hosts 400 --ranks-per-host 8 --table "$table" > "$log"
  expect_lines 1 '^why: *fastest by the model' "$log"
}

"$4"
