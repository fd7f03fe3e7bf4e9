#!/bin/bash
# tutti-bench as its users run it. The arguments are tutti-bench, tutti and a faulty library.
# shellcheck source=tests/interpose/common.sh
source "$(dirname "$0")/../interpose/common.sh"

bench=$1 tutti=$2 idle_collectives=$3
log=$scratch/log errors=$scratch/errors
few=(-m 24:4000:100 -i 3 -x 1)

# ends_with STATUS LAUNCHER-ARGUMENTS...
ends_with() {
  local status=0
  launch "${@:2}" > "$log" 2> "$errors" || status=$?
  ((status == $1)) || fail "status $status, not $1, from: ${*:2}"$'\n'"$(cat "$log" "$errors")"
}

# 17 benchmarks at two sizes, and the barrier.
ends_with 0 -n 3 "$bench" all latency bandwidth "${few[@]}" -cf -k fixed:2 --json "$scratch/plain.json"
expect_lines 35 ' Pass$' "$log"
expect_lines 15 '^# Size       Avg Latency(us)   Min Latency(us)   Max Latency(us)  Iterations' "$log"
expect_lines 1 '^# Tutti served [1-9]' "$errors"

ends_with 0 -n 2 env LD_PRELOAD="$LIBRARY" "$bench" all "${few[@]}" -cl -k rotate -T all
expect_lines 91 ' Pass$' "$log"

ends_with 0 -n 2 "$bench" osu_iallreduce ibarrier osu_bcast_persistent alltoallv_init "${few[@]}" -c -t 2
expect_lines 7 ' Pass$' "$log"
expect_lines 2 'Overall(us) *Compute(us) *Pure Comm.(us) *Overlap(%)' "$log"
expect_lines 1 '^# Tutti served 100%' "$errors"

ends_with 0 -n 3 "$bench" {,i}alltoallw {,i}neighbor_all{gather,gatherv,toall,toallv,toallw} \
  osu_alltoallw_persistent "${few[@]}" -c
expect_lines 26 ' Pass$' "$log"
expect_lines 1 '^# Tutti served 100%' "$errors"

for timing in one-by-one back-to-back; do
  ends_with 0 -n 3 "$bench" bcast igatherv alltoallw neighbor_alltoallw "${few[@]}" -c --compare --strided \
    --timing $timing --json "$scratch/strided.json"
  expect_lines 8 '100% *Pass' "$log"
  "$tutti" report "$scratch/strided.json" > "$log"
  expect_lines 1 "strided, ${timing//-/ }" "$log"
done
ends_with 2 -n 2 "$bench" reduce --strided
expect_lines 1 'only for collectives that do not reduce' "$errors"

ends_with 1 -n 2 env LD_PRELOAD="$idle_collectives" "$bench" all "${few[@]}" -c
expect_lines 30 ' Fail$' "$log"

ends_with 1 -n 2 env LD_PRELOAD="$idle_collectives" "$bench" bcast -m 64:64 -i 1 --compare
expect_lines 1 'WRONG RESULT' "$log"

# Each algorithm is either timed under its own name or said not to serve; `short` ends below 1 MiB.
ends_with 0 -n 2 "$bench" allreduce -m 1m:1m -i 1 --sweep -c --json "$scratch/sweep.json"
for name in $("$tutti" algorithms allreduce | awk '$2 != "host" { print $2 }'); do
  expect_lines 1 "100% *Pass  $name\(:[^ ]*\)\?\$\|^# $name cannot serve" "$log"
done
expect_lines 1 '^# short cannot serve' "$log"
expect_lines 1 '^# Speed-up: geometric mean' "$log"
jq --exit-status '.ranks == 2 and .fresh_buffers and
  all(.results[] | select(.forced); if .calls > 0 then .algorithm == .forced else .seconds == null end)' \
  "$scratch/sweep.json" > /dev/null

ends_with 0 -n 2 env TUTTI_DISABLE=1 "$bench" allreduce -m 8:8 -i 1 --sweep
expect_lines 1 '^[0-9]' "$log"
expect_lines 1 ' 0%  host' "$log"

ends_with 2 -n 2 "$bench" allreduce --json "$scratch/absent/result.json"
expect_lines 1 'cannot write .*/absent/result.json: No such file' "$errors"
expect_lines 0 'Size' "$log"

"$tutti" report "$scratch/plain.json" "$scratch/sweep.json" > "$log"
expect_lines 2 '^Benchmark: ' "$log"
expect_lines 1 'short cannot serve' "$log"
