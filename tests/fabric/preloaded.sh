#!/bin/bash
# Runs a plain MPI program under Tutti on emulated hosts, and checks in the report which transport
# carried its messages, and why.
#
#   preloaded.sh HOSTS_SCRIPT LIBRARY PROGRAM CASE
# shellcheck disable=SC2016,SC2317 # Ranks expand the quoted commands; cases are called by name.
set -euo pipefail
hosts=$1 library=$(realpath "$2") program=$(realpath "$3")
"$hosts" --probe
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
export TUTTI_REPORT=$folder/report.json TUTTI_ALGORITHM=allreduce=ring
export ON_RANK_1=:
rate=none mode=()

fail() {
  cat "$folder/output" "$TUTTI_REPORT" || true
  echo "FAILED: $1"
  exit 1
}

# launch ARGUMENT_OF_HOSTS...
launch() {
  rm -f "$TUTTI_REPORT"
  "$hosts" --timeout 100 "$@" "$rate" ${MAPPING:+--map-by "$MAPPING"} bash -c \
    '((OMPI_COMM_WORLD_RANK != 1)) || eval "$ON_RANK_1"; LD_PRELOAD=$0 TUTTI_RACE=0 exec "$@"' \
    "$library" "$program" "${mode[@]}" &>"$folder/output"
}

# expect TRANSPORT TEXT ARGUMENT_OF_HOSTS...
expect() {
  launch "${@:3}" || fail "the job ended with status $?"
  jq --exit-status --arg transport "$1" \
    '.calls_served > 0 and .calls_passed == 0 and all(.calls[]; .transport == $transport)' \
    "$TUTTI_REPORT" >/dev/null || fail "the transport $1 did not serve every call"
  grep --quiet --extended-regexp "$2" "$TUTTI_REPORT" || fail "the report does not say \"$2\""
}

holds() {
  jq --exit-status "$1" "$TUTTI_REPORT" >/dev/null || fail "not $1"
}

expect_one_warning() {
  (($(grep --count "^tutti: .*$1" "$folder/output") == 1)) || fail "not one warning of \"$1\""
}

pending_send() {
  mode=(pending)
  expect fabric 'on link0' 2 1
}

threads() {
  mode=(threads)
  expect fabric 'on link0' 3 1
}

placements() {
  TUTTI_ALGORITHM=allreduce=hierarchy:leaders=2
  MAPPING=node expect fabric '"hierarchy"' 3 2
  TUTTI_TRANSPORT=mpi TUTTI_ALGORITHM=allreduce=ring MAPPING=node expect mpi '"ring"' 2 2
}

# A slow link changes the segments where that is harmless, and never the bits.
link_speed() {
  unset TUTTI_ALGORITHM
  mode=(bits)
  local count digest
  for count in 3 4; do
    rate=none expect fabric 'on link0' "$count" 1
    digest=$(grep ^digest "$folder/output") || fail "no digest"
    rate=50mbit expect fabric 'on link0' "$count" 1
    # Noise can only make a link seem slower than its 160 ns a byte.
    holds '.network.tw_ns_per_byte > 80 and .spared_bytes == 0'
    grep --quiet "$digest" "$folder/output" || fail "on a fast link there was the $digest"
  done
}

link_delay() {
  unset TUTTI_ALGORITHM
  mode=(bits)
  "$hosts" --timeout 30 --delay 1 2 1 none true
  expect fabric 'on link0' 5 1
  local digest
  digest=$(grep ^digest "$folder/output") || fail "no digest"
  expect fabric 'on link0' --delay 5 5 1
  holds '.network.ts_us > 5000'
  holds '.calls[0] | .min_bytes == 8 and (.parameters | test("radix=5|ports=4"))'
  grep --quiet "$digest" "$folder/output" || fail "with no delay there was the $digest"
}

zeros() {
  unset TUTTI_ALGORITHM
  mode=(zeros) rate=200mbit
  expect fabric 'on link0' 3 1
  holds '.spared_bytes > 3000000'
  TUTTI_TRANSPORT=mpi expect mpi 'spared_bytes' 2 2
  holds '.spared_bytes > 3000000'
}

scratch() {
  unset TUTTI_ALGORITHM
  mode=(scratch 16 80)
  expect fabric 'on link0' 3 1
  awk '/^scratch/ { kib[++sizes] = $5 } END { exit !(sizes == 2 && kib[2] - kib[1] < 4096) }' \
    "$folder/output" || fail "scratch memory grows with the vector"
}

# Frames for host1 go astray. The launcher keeps its own path, without which it would not end.
cut_link() {
  mode=(cut 'ip neighbour replace 10.77.0.1 lladdr 02:00:00:00:00:01 dev link0 nud permanent')
  local status=0
  TUTTI_TIMEOUT=2 launch 2 2 || status=$?
  ((status != 0 && status != 124)) || fail "the job ended with status $status"
  grep --quiet --extended-regexp 'TUTTI_TIMEOUT: MPI_Allreduce .* out of reach: ranks (0, 1|2, 3)' \
    "$folder/output" || fail "no message names the ranks behind the cut"
  ! grep --quiet outlived "$folder/output" || fail "a process was left behind"
}

one_host() { TUTTI_TRANSPORT=fabric expect fabric 'on lo' 1 2; }

dead_end() {
  expect fabric 'on link0' --dead-end same 2 1
  expect fabric 'on link0' --dead-end distinct 3 1
  TUTTI_INTERFACE=dead0 expect mpi 'dead0 has the same address on two hosts' --dead-end same 2 1
}

no_libfabric() {
  touch "$folder/libfabric.so.1"
  ON_RANK_1="export LD_LIBRARY_PATH=$folder" expect mpi 'libfabric cannot be loaded.*rank 1' 2 1
  FI_PROVIDER=sockets expect mpi 'libfabric has no provider' 2 1
}

# Whoever opens that pipe waits for ever.
no_kernel_symbols() {
  mkfifo "$folder/pipe"
  ON_RANK_1="mount --bind $folder/pipe /proc/kallsyms || exit" \
    expect fabric 'on link0' 2 1
}

one_rank_fails() {
  ON_RANK_1='export FI_{TCP,NET}_STAGING_SBUF_SIZE=9000' expect mpi 'SBUF_SIZE is not 0.*rank 1' 2 1
  ON_RANK_1='ulimit -n 40' expect mpi 'descriptor limit.* is 40.*rank 1' 2 1
}

bad_settings() {
  TUTTI_PROVIDER=tpc expect mpi 'no provider .*tpc.*use one of: .*tcp' 2 1
  expect_one_warning TUTTI_PROVIDER
  TUTTI_INTERFACE=eth7 expect mpi 'no interface .*eth7.*use one of: .*link0' 2 1
  expect_one_warning TUTTI_INTERFACE
}

# Each emulated host has mounts of its own.
faster_nic() {
  ON_RANK_1='port=/sys/class/infiniband/mlx5_0/ports/1
    mount -t tmpfs none /sys/class && mkdir -p $port && echo "4: ACTIVE" >$port/state'
  expect mpi 'TCP, beside the faster mlx5_0' 2 1
  TUTTI_TRANSPORT=fabric expect fabric 'on link0' 2 1
}

"$4"
