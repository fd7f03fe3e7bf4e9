#!/bin/bash
# `tutti report` on good and bad files. The arguments are tutti and a table.
# shellcheck source=tests/interpose/common.sh
source "$(dirname "$0")/../interpose/common.sh"

tutti=$(realpath "$1")
cp "$2" "$scratch/table"
cd "$scratch"

# As an editor on Windows would save it.
printf '\xef\xbb\xbf' > '<b>run.txt'
sed 's/$/\r/' >> '<b>run.txt' << 'END'
{"host_mpi": "Some MPI", "ranks": 2, "hosts": 1, "calls_served": 6, "calls_passed": 0, "notes": [],
 "calls": [{"collective": "allreduce", "algorithm": "ring", "parameters": "", "transport": "shared",
            "min_bytes": 8, "max_bytes": 64, "count": 6, "seconds": 0.5, "reason": "forced"}]}
END

"$tutti" report '<b>run.txt' table > log
expect_lines 1 '^Run report: <b>run.txt$' log
expect_lines 1 '^allreduce  *ring  *shared  *8 B - 64 B  *6  *500 ms  *forced$' log
expect_lines 1 '^Tuning table: table$' log

"$tutti" report '<b>run.txt' table --html page.html
expect_lines 2 '<article' page.html
expect_lines 0 '<b>run\|<script\|<link\| src=' page.html

# With the fields that 0.2.0 added.
jq '. + {program: "old", date: "2026-11-02T10:00:00Z", version: "0.2.0", table: "site.toml", is_partial: false,
  job_seconds: 8, collective_seconds: 3, saved_seconds: 2, waiting_seconds: 1.5, notes: ["a note"],
  late_ranks: [{rank: 1, host: "node7", seconds: 1.25}]}' '<b>run.txt' > old.txt
"$tutti" report old.txt > log
for shown in '^old, 2 ranks.* 0.2.0.*site.toml.*2026-11-02' 'saved about 2 s, 20.0%' '8 s  for the job' \
  '3 s  in collectives' '1.5 s  of that waiting' '^note: a note' '^ *1  *node7  *1.25 s' '^allreduce  *ring'; do
  expect_lines 1 "$shown" log
done

# Two runs, of which the first is from a release that did not time the job.
jq '.job_seconds = 2 | .ranks = 4 | .calls[0] += {count: 12, seconds: 0.25} |
  .calls += [.calls[0] | .collective = "ibarrier"]' '<b>run.txt' > faster.json
"$tutti" report '<b>run.txt' faster.json > log
expect_lines 1 '^allreduce  *6  *12  *250 ms  *62.5 ms  *4.00x$' log
expect_lines 1 '^ibarrier  *0  *12  *0 s  *62.5 ms  *-$' log
expect_lines 1 ' 125 ms  less in collectives in B: .* 2.00x$' log
expect_lines 1 'the jobs differ: A is 2 ranks.*B is 4 ranks' log
jq '.job_seconds = 3' faster.json > slower.json
"$tutti" report faster.json slower.json --html both.html
expect_lines 1 'id="file0"><h1>Comparison.*<b>1 s</b>more for the job in B' both.html
expect_lines 0 'the jobs differ' both.html

# refused PATTERN ARGUMENT...
refused() {
  local status=0
  "$tutti" report "${@:2}" > log 2> errors || status=$?
  ((status == 2)) || fail "status $status from: ${*:2}"
  expect_lines 1 "$1" errors
}

: > empty
echo '{"name": "something else"}' > other.json
head -c 120 '<b>run.txt' > cut.json
cp page.html page.before
"$tutti" report . > log
expect_lines 1 '^2 jobs of' log
expect_lines 2 '^note: left out ./\(cut\|other\).json: ' log
refused 'cannot read absent: No such file' table absent --html page.html
mkdir none
refused 'the folder none has no run report' none
refused 'cannot read /dev/zero: File too large' /dev/zero
refused 'empty is empty' empty
refused 'other.json: this JSON is not a run report' other.json
refused 'cut.json: not valid JSON: .* line 2' cut.json
refused 'page.html:[0-9]*: .*give a run report' page.html
refused 'would overwrite table' table --html ./table
refused 'cannot write absent/page.html' table --html absent/page.html
cmp page.html page.before
