#!/bin/bash
# Fails if libtutti.so exports a function that this folder's programs never call, though this MPI has
# it. They are bound lazily, so the loader's log shows each function at its first call.
#
# A Fortran compiler uses one of a name's four spellings in mpif.h, so those count as one function.
# Its name in mpi_f08 counts as another.
# shellcheck source=tests/interpose/common.sh
source "$(dirname "$0")/common.sh"

export LC_ALL=C
unset LD_BIND_NOW

# Of the names on its input. Only Fortran's are all in one case.
functions() {
  sed -E '/^(mpix?_[a-z0-9_]*|MPIX?_[A-Z_]*)$/ { s/_+$//; s/.*/\L&\E in Fortran/ }' | sort -u
}

defined_by() {
  nm --dynamic --defined-only --format=just-symbols --without-symbol-versions "$@" | sort -u
}

# record PROGRAM [ARGUMENT...]
record() {
  local program=$PROGRAMS/$1-$FAMILY
  preloaded 2 LD_DEBUG=bindings LD_DEBUG_OUTPUT="$scratch/bindings" "$program" "${@:2}" \
    > "$scratch/log" 2>&1 || fail "status $? from $*: $(< "$scratch/log")"
  cat "$scratch"/bindings.* | grep -F "binding file $program " |
    sed -nE "s/.* to .*libtutti\.so.* symbol \`([^']*)'.*/\1/p; s/.*\`(MPI_Abort)'.*/\1/p" >> "$scratch/called"
  rm "$scratch"/bindings.*
  ldd "$program" | awk '$3 ~ /^\// && $1 !~ /^libtutti/ { print $3 }' >> "$scratch/libraries"
}

cd "$scratch"
record c-abi
record every-call
for program in every-handle every-handle-pmpi; do
  record $program
  TUTTI_REPORT=report.json record $program threads
  jq --exit-status '.other_mpi_seconds > 0 and .point_to_point_seconds > 0' report.json > /dev/null
done
if [[ -e $PROGRAMS/fortran-$FAMILY ]]; then
  for start in init init_thread init_f08 init_thread_f08; do
    START=$start LD_LIBRARY_PATH="${LIBRARY%/*}:${LD_LIBRARY_PATH:-}" record fortran
  done
fi
! grep -qx MPI_Abort "$scratch/called" || fail "the loader binds functions that are not called"

mapfile -t libraries < <(sort -u "$scratch/libraries")
defined_by "$LIBRARY" > "$scratch/exported"
{
  grep '^tutti_' "$scratch/exported"
  defined_by "${libraries[@]}" | comm -12 - "$scratch/exported"
} | functions > "$scratch/wanted"
grep -qx MPI_Allreduce "$scratch/wanted" || fail "the MPI's library is not among: ${libraries[*]}"

missed=$(functions < "$scratch/called" | comm -13 - "$scratch/wanted")
[[ -z $missed ]] || fail "no test calls these:"$'\n'"$missed"
echo "all $(wc -l < "$scratch/wanted") functions are called"
