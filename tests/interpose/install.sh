#!/bin/bash
# An installation still works after it is moved. The arguments are the build folder, its prefix and
# its folder for libraries.
# shellcheck source=tests/interpose/common.sh
source "$(dirname "$0")/common.sh"

log=$scratch/log
prefix=$scratch/moved
libraries=$prefix/$3

# Meson puts the build's own libraries on the path, where they would hide the installed ones.
LD_LIBRARY_PATH=$(tr : '\n' <<< "${LD_LIBRARY_PATH:-}" | { grep -vF "$1" || true; } | paste -sd:)

meson install -C "$1" --no-rebuild --quiet --destdir "$scratch/staged"
mv "$scratch/staged$2" "$prefix"

LIBRARY=$libraries/libtutti.so \
  preloaded 2 "$PROGRAMS/open-locally" "$PROGRAMS/libevery-call-$FAMILY.so"

# A link to the library, as in a Spack view or a user's own folder, finds the back ends too.
ln -s "$libraries/libtutti.so" "$scratch/link.so"
LIBRARY=$scratch/link.so preloaded 2 "$PROGRAMS/situations-$FAMILY" fork

"$prefix/bin/tutti" algorithms allreduce > "$log"
grep -q ring "$log"
launch -n 2 "$prefix/bin/tutti-bench" allreduce -m 8:8 -i 10
for program in tutti-bench tutti-calibrate; do
  ldd "$prefix/bin/$program" > "$log"
  expect_lines 1 "libtutti.so.* => $prefix/" "$log"
done

ls "$prefix"/share/{man/man1/tutti{,-bench,-calibrate}.1,doc/tutti/{LICENSE,docs/install.md}} > "$log"
cat "$prefix"/share/modulefiles/tutti/* > "$log"
expect_lines 2 'prepend.path[ ("]*PATH' "$log"
expect_lines 0 'LD_PRELOAD\|@' "$log"

# LD_PRELOAD cannot hold this path.
cp -a "$prefix" "$scratch/with space"
launch -n 2 "$scratch/with space/bin/tutti" run --report - \
  "$PROGRAMS/open-locally" "$PROGRAMS/libevery-call-$FAMILY.so" > "$log" 2>&1
expect_lines 1 '^Tutti served [1-9]' "$log"

read -ra flags < <(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs tutti)
[[ ${flags[*]} == *"-I$prefix/"*"-L$prefix/"* ]] || fail "pkg-config gives ${flags[*]}"
cc -x c - -o "$scratch/version" "${flags[@]}" <<< '#include <tutti.h>
int main(void) { return *tutti_version() == 0; }'
LD_LIBRARY_PATH=$libraries "$scratch/version"
