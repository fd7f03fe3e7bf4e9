#!/bin/bash
# Each folder of algorithms includes only from itself and from those before it, and so never in a
# circle. Usage: folders.sh SRC/ALGORITHMS
set -euo pipefail
cd "$1"
folders=(patterns node flat grid coded hierarchy)
diff <(printf '%s/\n' "${folders[@]}" | sort) <(printf '%s\n' */ | sort)

status=0
files=(./*.?pp)
for ((first_later = 0; first_later < ${#folders[@]}; ++first_later)); do
  for later in "${folders[@]:first_later}"; do
    if grep -Hn "#include \"algorithms/$later/" "${files[@]}"; then
      status=1
    fi
  done
  files=("${folders[first_later]}"/*.?pp)
done
exit $status
