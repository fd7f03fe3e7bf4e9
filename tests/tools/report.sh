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
refused 'cannot read absent: No such file' table absent --html page.html
refused 'cannot read \.: Is a directory' .
refused 'cannot read /dev/zero: File too large' /dev/zero
refused 'empty is empty' empty
refused 'other.json: this JSON is not a run report' other.json
refused 'cut.json: not valid JSON: .* line 2' cut.json
refused 'page.html:[0-9]*: .*give a run report' page.html
refused 'would overwrite table' table --html ./table
refused 'cannot write absent/page.html' table --html absent/page.html
cmp page.html page.before
