#!/bin/bash
# Programs that break MPI's rules, or count on more than it promises. A job's SHAPE is a number of
# ranks on this host, or HOSTSxRANKS.
# shellcheck source=tests/mpi/common.sh
source "$(dirname "$0")/common.sh"

# Each is [VARIABLE=VALUE...] PROGRAM [ARGUMENT...] after the SHAPE.
on() {
  if [[ $1 == *x* ]]; then
    on_hosts "${1%x*}" "${1#*x}" "${@:2}"
  else
    preloaded "$@"
  fi
}

# passes SHAPE ARGUMENT...
passes() {
  [[ $1 != *x* ]] || "$hosts" --probe
  succeeds on "$1" "$suite" "${@:2}"
  grep '^ok' "$log"
}

flooded() {
  [[ $1 != *x* ]] || "$hosts" --probe
  succeeds on "$1" "$suite" flood
}

forgiven() {
  passes "$1" more_and_less_room aliased_root aliased_everywhere
  says '^tutti: MPI_Bcast is truncated: rank 0 sends 8 bytes, but rank 1 has room for 4$'
  passes "$1" room_for_an_empty_block "${@:2}"
}

# The root's size decides who runs the call.
forgiven_beside_the_host() {
  {
    echo 'version = 1'
    printf '[[rule]]\ncollective = "%s"\nmin_size = 1000\nalgorithm = "host"\n' bcast scatter
  } > "$scratch/table.toml"
  succeeds on 2 TUTTI_TABLE="$scratch/table.toml" "$suite" more_and_less_room --native-from=250 \
    --pairs=3
}

# The receiver goes into the native MPI by its own size, and the root only sends and then finalizes.
stuck_in_native() {
  "$hosts" --probe
  printf 'version = 1\n[[rule]]\ncollective = "bcast"\nmin_size = 1000\nalgorithm = "host"\n' \
    > "$scratch/table.toml"
  aborts on 2x1 TUTTI_TABLE="$scratch/table.toml" "$suite" --anywhere last_bcast_has_more_room
  says '^tutti: ranks disagree.* rank 1 called MPI_Bcast (4000 bytes.* rank 0 called MPI_Bcast (4 bytes'
}

# spoilt SHAPE SEED...
spoilt() {
  local seed culprit wrong right
  [[ $1 != *x* ]] || "$hosts" --probe
  for seed in "${@:2}"; do
    aborts on "$1" "$suite" spoilt --seed="$seed"
    says '^spoilt'
    read -r _ culprit wrong right < <(grep '^spoilt' "$log")
    expect_lines 0 '^FAIL' "$log"
    grep '^tutti: ranks disagree on a collective call: ' "$log" | grep -w "rank $culprit called $wrong" |
      grep -m 1 -w "rank [^$culprit] called $right" || fail "no line names both calls:"$'\n'"$(cat "$log")"
  done
}

late() {
  passes "$1" latecomer --late=2000 --count="$2"
  is_silent
}

"$@"
