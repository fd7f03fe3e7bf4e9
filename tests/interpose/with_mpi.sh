#!/bin/bash
# Cases that run under each MPI. The argument names one.
# shellcheck source=tests/interpose/common.sh
source "$(dirname "$0")/common.sh"

log=$scratch/log
situations=$PROGRAMS/situations-$FAMILY

c_abi() {
  launch -n 2 "$PROGRAMS/c-abi-$FAMILY"
}

rtld_local() {
  preloaded 2 "$PROGRAMS/open-locally" "$PROGRAMS/libevery-call-$FAMILY.so"
}

fortran() {
  for start in init init_thread_f08; do
    launch -n 2 env START=$start LD_LIBRARY_PATH="${LIBRARY%/*}:${LD_LIBRARY_PATH:-}" \
      "$PROGRAMS/fortran-$FAMILY"
  done
  for start in init_thread init_f08; do
    preloaded 2 START=$start "$PROGRAMS/open-locally" "$PROGRAMS/fortran-$FAMILY.so"
  done
}

# The front, with recorder.cpp for its back end.
use_recorder() {
  cp "$LIBRARY" "$scratch/libtutti.so"
  cp "$PROGRAMS/librecorder-$FAMILY.so" "$scratch/libtutti-$FAMILY.so"
  LIBRARY=$scratch/libtutti.so
}

constructors() {
  use_recorder
  preloaded 2 "$PROGRAMS/constructors-$FAMILY"
  # A tool's call of the PMPI_ name comes back to Tutti, or is all that Tutti sees.
  local profiler=$PROGRAMS/libprofiler-$FAMILY.so
  for preload in "$LIBRARY:$profiler" "$profiler:$LIBRARY"; do
    LIBRARY=$preload preloaded 2 "$PROGRAMS/constructors-$FAMILY" 2> "$log" || fail "$(< "$log")"
    expect_lines 6 'profiler: Comm_split' "$log"
  done
}

fortran_constructors() {
  use_recorder
  preloaded 2 START=constructors "$PROGRAMS/open-locally" "$PROGRAMS/fortran-$FAMILY.so"
}

fork() {
  preloaded 2 "$situations" fork
}

spawn() {
  preloaded 2 "$situations" spawn
}

session() {
  preloaded 2 "$situations" session
}

dlsym() {
  cd "${LIBRARY%/*}"
  LIBRARY=./libtutti.so preloaded 2 "$situations" dlsym
}

profiler() {
  LIBRARY=$LIBRARY:$PROGRAMS/libprofiler-$FAMILY.so \
    preloaded 2 TUTTI_ALGORITHM=barrier=host "$situations" profiler 2> "$log"
  expect_lines 2 'profiler: Init' "$log"
  expect_lines 0 'profiler: Allreduce' "$log"
  expect_lines 2 'profiler: Barrier' "$log"
  expect_lines 2 'profiler: Finalize' "$log"
}

# A tool behind Tutti still sees the calls that a report times.
profiler_and_report() {
  cd "$scratch"
  LIBRARY=$LIBRARY:$PROGRAMS/libstarter-$FAMILY.so \
    preloaded 2 TUTTI_REPORT=- "$PROGRAMS/every-handle-$FAMILY" 2> "$log" || fail "$(< "$log")"
  expect_lines 2 'profiler: Send' "$log"
  expect_lines 1 '^Verdict on Tutti' "$log"
}

tool_first() {
  LIBRARY=$PROGRAMS/libstarter-$FAMILY.so:$LIBRARY preloaded 2 "$situations" fork 2> "$log" ||
    fail "$(< "$log")"
  expect_lines 2 'profiler: Init' "$log"
  expect_lines 0 tutti: "$log"

  # If rank 0 were served, it would wait for ever for the calls that the profiler takes on rank 1.
  launch -n 1 env LD_PRELOAD="$LIBRARY" "$situations" profiler : \
    -n 1 env LD_PRELOAD="$PROGRAMS/libprofiler-$FAMILY.so:$LIBRARY" "$situations" profiler 2> "$log"
  expect_lines 1 tutti: "$log"
  expect_lines 1 "tutti: on rank 1, .*libprofiler-$FAMILY.so takes MPI_.*list libtutti.so before" "$log"
  expect_lines 1 'profiler: Allreduce' "$log"
}

disabled() {
  launch -n 1 "$situations" environment > "$scratch/without"
  preloaded 1 TUTTI_DISABLE=" 'Yes'" "$situations" environment | diff "$scratch/without" -
}

progress_hook() {
  launch -n 2 "$PROGRAMS/progress-hook-$FAMILY"
}

version_6() {
  local program=$PROGRAMS/open-mpi-6 front=$LIBRARY:$PROGRAMS/libmpi-6.so
  ln -s "$(ldd "$program" | awk '$1 ~ /^libmpi\.so/ { print $3 }')" "$scratch/libopen_mpi.so.0"
  LIBRARY=$front:$scratch/libopen_mpi.so.0 preloaded 2 "$program"
  # Over a library of another name, the same one might be translating some other ABI.
  LIBRARY=$front preloaded 2 "$PROGRAMS/first-call-$FAMILY" allreduce > "$log" 2>&1
  expect_lines 1 "tutti: .*libmpi-6.so has neither" "$log"
}

missing_back_end() {
  cp "$LIBRARY" "$scratch/libtutti.so"
  LIBRARY=$scratch/libtutti.so preloaded 2 "$PROGRAMS/first-call-$FAMILY" allreduce > "$log" 2>&1
  expect_lines 2 "tutti: cannot load the back end.*libtutti-$FAMILY.so" "$log"
  expect_lines 2 'allreduce returned 2' "$log"
}

"$1"
