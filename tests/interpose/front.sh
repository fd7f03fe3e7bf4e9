#!/bin/bash
# What libtutti.so is and does by itself. The arguments are the back ends.
# shellcheck source=tests/interpose/common.sh
source "$(dirname "$0")/common.sh"

log=$scratch/log

exported() {
  # A build that counts lines exports its counters too.
  nm --dynamic --defined-only --format=just-symbols "$1" | grep -v gcov | grep -vx mangle_path > "$log"
}

exported "$LIBRARY"
# In C, 22 collectives in three forms and under Open MPI 4's names, the large-count forms of 21, 14
# constructors, 16 that take requests or ops, 29 that are only timed, Init, Init_thread and Finalize.
# Fortran has five spellings of most.
expect_lines $((22 * 4 + 21 * 3 + 14 + 16 + 29 + 3)) '^MPIX\?_[A-Z][a-z]' "$log"
expect_lines $((5 * (22 * 4 + 3))) '^mpix\?_\|^MPIX\?_[A-Z_]*$' "$log"
expect_lines $((14 + 16 + 29 + 2)) '^PMPI_' "$log"
grep -vi '^p\?mpix\?_' "$log" | sort |
  diff - <(grep -o 'tutti_[a-z_]*(' "$(dirname "$0")/../../include/tutti.h" | tr -d '(' | sort)

readelf --dynamic "$LIBRARY" | grep NEEDED > "$log"
grep -v 'lib\(c\|dl\|pthread\)\.so' "$log" && fail "the front needs more than libc"

for back_end; do
  exported "$back_end"
  [[ $(< "$log") == tutti_back_end ]] || fail "$back_end exports $(< "$log")"
  # Whatever else is undefined would stop it from loading, and an MPI_ call would come back to us.
  ldd --function-relocs "$back_end" 2>&1 | grep 'undefined symbol' |
    grep -v 'symbol: \(PMPI\|ompi\|OMPI\|MPIR\)_' && fail "$back_end has undefined symbols"
  readelf --dynamic "$back_end" | grep 'NEEDED.*mpi' && fail "$back_end names an MPI library"
  # A name that carries no version could be bound to the program's own copy of a library.
  nm --dynamic --undefined-only --demangle "$back_end" | grep -v '^ *w \|@\|fmt::v[0-9]' |
    grep -v ' \(PMPI\|ompi\|OMPI\|MPIR\)_' && fail "$back_end takes those names from any library"
done

[[ $(LD_PRELOAD=$LIBRARY sh -c 'echo harmless | cat' 2>&1) == harmless ]] ||
  fail "a program without MPI was disturbed"

# Whether it is linked or opened later, a library sees just the MPI names that it would without us.
quietly() {
  PMIX_RANK=0 LD_PRELOAD=$LIBRARY "$@" > "$log" 2>&1 || fail "status $? from $*: $(< "$log")"
  expect_lines 0 '' "$log"
}
quietly "$PROGRAMS/probe"
quietly "$PROGRAMS/open-locally" "$PROGRAMS/libprobe.so"
LIBRARY=$LIBRARY:$PROGRAMS/libserial-stub.so quietly env HAS_STUB=1 "$PROGRAMS/probe"
quietly env HAS_STUB=1 "$PROGRAMS/open-locally" "$PROGRAMS/libprobe-with-stub.so"
quietly "$PROGRAMS/open-locally" "$PROGRAMS/libserial-stub.so"

PMIX_RANK=0 LD_PRELOAD=$LIBRARY "$PROGRAMS/open-locally" "$PROGRAMS/libunknown-abi.so" 2> "$log"
expect_lines 1 '' "$log"
expect_lines 1 "tutti: .*libunknown-abi.so has .*ABI" "$log"
quietly env PMIX_RANK=1 "$PROGRAMS/open-locally" "$PROGRAMS/libunknown-abi.so"
