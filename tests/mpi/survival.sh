#!/bin/bash
# Each case causes a fault of the machine. The job must get right results or end, but never hang.
# shellcheck source=tests/mpi/common.sh
source "$(dirname "$0")/common.sh"

# mocked FAULT [VARIABLE=VALUE...] PROGRAM [ARGUMENT...]: only rank 1 of three has the fault.
mocked() {
  preloaded 3 LD_PRELOAD="$LIBRARY $mocks" "$here/on_rank" 1 MOCK="$1" env "${@:2}"
}

shared_memory_denied() {
  for fault in no-memfd no-space no-socket no-passing small-files; do
    # A build that counts lines must not write its counts where files are limited.
    succeeds mocked $fault GCOV_PREFIX=/dev/null "$suite" --on-host smoke
    says_once 'without shared memory: rank 1 '
  done
  # What the host gets wrong is still served, by messages. The 80 others reduce nothing.
  succeeds mocked no-memfd "$suite" special_floats
  succeeds mocked no-memfd "$suite" --may-pass=80 negative_lower_bound_commutes
}

few_descriptors() {
  for fault in no-descriptor one-descriptor; do
    succeeds mocked $fault "$suite" --anywhere smoke
    says_once 'rank 1 .*Too many open files'
  done
}

tiny_dev_shm() {
  local isolate=(unshare --mount --map-root-user)
  "${isolate[@]}" mount -t tmpfs none /dev/shm || skip "mount namespaces are not allowed"
  "${isolate[@]}" "$0" in_tiny_dev_shm
}

in_tiny_dev_shm() {
  mount -t tmpfs -o size=4k none /dev/shm
  head -c 4096 /dev/zero > /dev/shm/filler
  succeeds preloaded 3 OMPI_MCA_btl_vader_backing_directory="$scratch" "$suite" smoke
  is_silent
}

# in_containers UNSHARE-OPTION...: each rank has namespaces of its own.
in_containers() {
  unshare "$@" true || skip "these namespaces are not allowed"
  # Open MPI's own shared memory needs one process namespace.
  succeeds preloaded 3 OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=lo TUTTI_REPORT="$report" \
    unshare "$@" "$suite" smoke
  is_silent
  jq --exit-status '.calls_served > 0 and all(.calls[]; .transport == "shared")' "$report" > /dev/null ||
    fail "shared memory did not carry every call:"$'\n'"$(cat "$report")"
}

fault_tolerance() {
  succeeds preloaded 3 LD_PRELOAD="$LIBRARY $mocks" MOCK=fault-tolerance "$suite" --on-host smoke
  says_once 'fault tolerance'
}

clashing_libraries() {
  succeeds preloaded 2 LD_PRELOAD="$LIBRARY $mocks" MOCK=own-libraries TUTTI_REPORT="$report" \
    LD_DEBUG=bindings LD_DEBUG_OUTPUT="$scratch/bindings" "$suite" smoke
  is_silent
  # Tutti has used its own copies, and not just done without.
  grep -qh 'libtutti-hwloc.so .* to .*/libhwloc.so.*hwloc_topology_load' "$scratch"/bindings.* ||
    fail "Tutti never called hwloc"
  says '"function": "main"\|"function": "suite::' "$report"
}

collectives_in_the_network() {
  local advice='"your MPI has hcoll.*--learn'
  "$hosts" --probe
  cc -shared -x c /dev/null -o "$scratch/hmca_bcol_ucx_p2p.so"
  LIBRARY="$LIBRARY $scratch/hmca_bcol_ucx_p2p.so"
  succeeds on_hosts 2 1 TUTTI_REPORT="$report" "$suite" smoke
  says "$advice" "$report"
  succeeds preloaded 2 TUTTI_REPORT="$report" "$suite" smoke
  expect_lines 0 "$advice" "$report"
}

direct_reads_denied() {
  succeeds mocked no-readv OMPI_MCA_btl_vader_single_copy_mechanism=none \
    TUTTI_ALGORITHM=alltoall=shared:copies=1 TUTTI_REPORT="$report" "$suite" smoke
  says_once 'alltoall=shared:copies=1 cannot serve'
  says '"calls_passed": 0\b' "$report"
  expect_lines 0 '"parameters": "copies=1' "$report"
}

# with_library NAME FAULT PROGRAM [ARGUMENT...]: every rank has also loaded a library of that name.
with_library() {
  cc -shared -x c /dev/null -o "$scratch/$1"
  mocks="$mocks $scratch/$1" mocked "${@:2}"
}

gpu() {
  local refusal='rank 1 .*GPU.*TUTTI_HOST_BUFFERS=1'
  for fault in gpu gpu-behind-ucx; do
    succeeds mocked $fault "$suite" --on-host smoke
    says_once "$refusal"
  done
  for pair in libuct_rocm.so.0:/dev/kfd libze_loader.so.1:/dev/dri/renderD131; do
    succeeds with_library "${pair%:*}" "${pair#*:}" "$suite" --on-host smoke
    says_once "$refusal"
  done
  succeeds mocked gpu TUTTI_HOST_BUFFERS=1 "$suite" smoke
  # Neither a library nor a device is enough, nor are those of different makers.
  for half in gpu-aware-only /dev/kfd; do
    succeeds with_library libze_loader.so.1 $half "$suite" smoke
    is_silent
  done
}

large_count_types() {
  succeeds mocked large-count-types "$suite" negative_lower_bound_commutes
}

unwritable_report() {
  touch "$scratch/file"
  for path in "$scratch/file/report.json" "$scratch/file/reports/"; do
    succeeds preloaded 2 TUTTI_REPORT="$path" "$suite" smoke
    says_once "TUTTI_REPORT: .*$path"
    says allreduce
  done
}

leaves_no_process() {
  local process
  says '^process '
  while read -r process; do
    timeout 10 tail --pid="$process" -s 0.05 -f /dev/null ||
      grep -qs '^State:.*zombie' "/proc/$process/status" || fail "process $process is still there"
  done < <(sed -n 's/^process //p' "$log")
}

killed_rank() {
  touch "$scratch/start"
  aborts preloaded 3 "$suite" endless --kill=yes
  leaves_no_process
  [[ -z $(find /dev/shm /tmp -maxdepth 1 -name '*tutti*' -newer "$scratch/start") ]] ||
    fail "the job left a file"
}

bounded_shared_memory() {
  preloaded 8 "$suite" bounded_shared_memory
}

private_shared_memory() {
  unshare --mount setpriv --reuid=65534 true || skip "becoming another user takes root"
  preloaded 2 "$suite" private_shared_memory
}

"$@"
