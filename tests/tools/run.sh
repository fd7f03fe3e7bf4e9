#!/bin/bash
# `tutti run` without a launcher. The argument is tutti.
# shellcheck source=tests/interpose/common.sh
source "$(dirname "$0")/../interpose/common.sh"

tutti=$(realpath "$1")
cd "$scratch"

LD_PRELOAD='libm.so.6 /old/libtutti.so.0' ASAN_OPTIONS=verbosity=0 TUTTI_TABLE=old TUTTI_DISABLE=1 \
  "$tutti" run --table 'my table' --report - --verify --disable=0 --host-buffers --timeout=2min \
  env > log 2> /dev/null
for line in 'TUTTI_TABLE=my table' TUTTI_REPORT=- TUTTI_VERIFY=1 TUTTI_DISABLE=0 TUTTI_HOST_BUFFERS=1 \
  TUTTI_TIMEOUT=2min 'LD_PRELOAD=/[^:]*/libtutti.so:libm.so.6' 'ASAN_OPTIONS=.*:verbosity=0'; do
  expect_lines 1 "^$line\$" log
done

# From the program on, every word is the program's.
"$tutti" run -- printf '[%s]' --help '' report -- --table 'a b' > log
expect_lines 1 '^\[--help]\[]\[report]\[--]\[--table]\[a b]$' log

# ends_with STATUS PATTERN ARGUMENT...
ends_with() {
  local status=0
  "$tutti" run "${@:3}" > log 2>&1 || status=$?
  ((status == $1)) || fail "status $status from: ${*:3}"$'\n'"$(cat log)"
  expect_lines 1 "$2" log
}

ends_with 0 '^  --report FILE ' --help
ends_with 7 'libtutti' sh -c 'grep -m 1 libtutti /proc/$$/maps; exit 7'
ends_with 2 'name the program' --report ./app
ends_with 2 'no option "--tabel"' --tabel x true
ends_with 2 '--table needs a value' --table
ends_with 2 '--report needs a value' --report --verify true
ends_with 2 '--transport: .*auto, fabric, mpi' --transport tcp true
ends_with 127 'cannot run "absent": No such file' absent
ends_with 126 'cannot run "./log": Permission denied' ./log

ends_with 0 '^tutti: there is no report, as true ended without' --report - true
"$tutti" run --report - bash -c '/bin/true; exit 0' 2> log
expect_lines 0 '' log

ldd "$tutti" > log
expect_lines 0 'simgrid\|libmpi\|hwloc\|fabric' log

# AddressSanitizer still starts and still finds faults. Newer kernels' addresses can upset it.
cc -x c - -fsanitize=address -o overflow <<< '#include <stdlib.h>
int main(void) { volatile char* bytes = malloc(1); return bytes[1]; }'
setarch --addr-no-randomize "$tutti" run overflow 2> log || true
expect_lines 1 'ERROR: AddressSanitizer: heap-buffer-overflow' log
