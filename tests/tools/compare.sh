#!/bin/bash
# `tutti compare` on commands that need no MPI. The argument is tutti.
# shellcheck disable=SC2016 # The commands expand their own variables.
# shellcheck source=tests/interpose/common.sh
source "$(dirname "$0")/../interpose/common.sh"

tutti=$(realpath "$1")
cd "$scratch"

# The sides take turns, and the plain one loses just `tutti run` and its options.
"$tutti" compare --pairs 5 -- env A=1 "$tutti" run --timeout 9 --verify -- \
  sh -c 'echo "${TUTTI_VERIFY:-0}$A$*" >> runs; [ -z "$TUTTI_VERIFY" ] || sleep 0.4' - --pairs '[a,b]' > log 2> /dev/null
[[ $(cut -c1 runs | tr -d '\n') == 1001100110 ]] || fail "the order was: $(< runs)"
expect_lines 10 '^[01]1--pairs \[a,b]$' runs
expect_lines 1 '^slower: a speed-up of 0.* likely between' log

# refused STATUS PATTERN ARGUMENT...
refused() {
  local status=0
  "$tutti" compare "${@:3}" > log 2>&1 || status=$?
  ((status == $1)) || fail "status $status from: ${*:3}"$'\n'"$(cat log)"
  expect_lines 1 "$2" log
}

refused 2 'has no `tutti run`' -- true
refused 2 'the command after it' true
refused 2 'names no program' -- "$tutti" run --verify
refused 2 'pairs.*range' --pairs 2 -- "$tutti" run true
refused 2 'cannot run "absent"' -- absent "$tutti" run true
refused 1 '^last words$' -- "$tutti" run sh -c 'echo last words; exit 3'
(trap '' CHLD && refused 1 'ended with status 1' -- "$tutti" run false)
TUTTI_DISABLE=yes refused 1 'TUTTI_DISABLE is set' -- "$tutti" run false
TUTTI_REPORT=- refused 1 'TUTTI_REPORT is set' -- "$tutti" run false
