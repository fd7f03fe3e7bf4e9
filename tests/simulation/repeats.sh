#!/bin/bash
# A seed runs in the same way by itself, in another process, as after other seeds.
set -euo pipefail
simulation=$1

trace() { "$simulation" "$@" | tail -n 1; }

previous=
for seed in 2 3 5 8 13 21 34 55; do
  alone=$(trace 1 $seed)
  after_others=$(trace $seed 1)
  if [[ $alone != "$after_others" || $alone == "$previous" ]]; then
    echo "seed $seed: alone, $alone; after others, $after_others; for the seed before, $previous" >&2
    exit 1
  fi
  previous=$alone
done
