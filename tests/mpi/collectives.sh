#!/bin/bash
# The suite's cases under each kind of set-up, and every algorithm on real ranks.
# shellcheck source=tests/mpi/common.sh
source "$(dirname "$0")/common.sh"

# default RANKS [ARGUMENT...]
default() {
  preloaded "$1" "$suite" "${@:2}"
}

# raced RANKS [ARGUMENT...]
raced() {
  races='' default "$@"
}

over_mpi() {
  preloaded "$1" TUTTI_TRANSPORT=mpi "$suite" "${@:2}"
}

# Where the host is known to be wrong, Tutti must serve all the same.
preferring_host() {
  preloaded "$1" TUTTI_TABLE="$here/prefer_host.toml" "$suite" --anywhere "${@:2}"
  preloaded "$1" TUTTI_TABLE="$here/prefer_host.toml" "$suite" --on-host mixed_types
}

# No right program may raise an alarm.
watched() {
  preloaded "$1" TUTTI_VERIFY=1 TUTTI_TIMEOUT=30 TUTTI_REPORT="$report" "$suite" "${@:2}"
}

# Open MPI 4.1 has no windows across TCP hosts.
across_hosts() {
  on_hosts "$1" "$2" "$suite" -passive_target "${@:3}"
}

# expect_reported TRANSPORT-PATTERN: the report shows each algorithm that the log says has run.
expect_reported() {
  local unproved
  awk -F'"' -v wanted="^($1)$" '$2 == "collective" { collective = $4 } $2 == "algorithm" { name = $4 }
    $2 == "transport" && $4 ~ wanted { print collective, name }' "$report" > "$scratch/reported"
  unproved=$(sed -n 's/^ran //p' "$log" | grep -vxFf "$scratch/reported" || true)
  [[ -z $unproved ]] || fail "the report does not show these over $1:"$'\n'"$unproved"
}

# force_the_rest COMMAND...: forces the algorithms that have not run yet.
force_the_rest() {
  local skipped
  mapfile -t skipped < <(sed 's/ /=/; s/^/--skip=/' "$scratch/ran")
  succeeds "$@" TUTTI_REPORT="$report" "$suite" forced "${skipped[@]}"
  expect_reported '.+'
  sed -n 's/^ran //p' "$log" | tee -a "$scratch/ran"
}

every_algorithm() {
  touch "$scratch/ran"
  force_the_rest preloaded 5
  force_the_rest preloaded 4
  "$hosts" --probe
  force_the_rest on_hosts 3 2
  local missing
  missing=$("$PROGRAMS/../../src/cli/tutti" algorithms | awk '{ print $1, $2 }' | grep -vxFf "$scratch/ran" || true)
  [[ -z $missing ]] || fail "these never ran:"$'\n'"$missing"
}

# every_algorithm_over TRANSPORT RANKS
every_algorithm_over() {
  succeeds preloaded "$2" TUTTI_TRANSPORT="$1" TUTTI_REPORT="$report" "$suite" forced --longest=3001
  says '^ran allreduce ring$'
  expect_reported "${1/auto/shared}"
}

mesh_hybrid_on_64_ranks() {
  succeeds preloaded 64 TUTTI_ALGORITHM=alltoall=mesh-hybrid:levels=1 TUTTI_REPORT="$report" \
    "$suite" a_few_alltoalls
  says '"algorithm": "mesh-hybrid"' "$report"
  expect_lines "$(grep -c '"parameters"' "$report")" '"parameters": "levels=1' "$report"
}

# random_job RANKS SECONDS SEED [VARIABLE=VALUE...]: RANKS may be HOSTSxRANKS-PER-HOST.
# The seed also picks the set-up, as a report and races each change the route that calls take.
random_job() {
  local start=(preloaded "$1") settings=() steady=0 races=
  [[ $1 != *x* ]] || start=(on_hosts "${1%x*}" "${1#*x}")
  case $(($3 % 6)) in
    0) settings=(TUTTI_RACE=0) ;;
    1) ;;
    2) settings=(TUTTI_REPORT="$report") ;;
    3) steady=1 ;;
    4) steady=1 settings=(TUTTI_RACE=often) ;;
    5) steady=1 settings=(TUTTI_RACE=often TUTTI_REPORT="$report") ;;
  esac
  succeeds "${start[@]}" "${settings[@]}" "${@:4}" "$suite" random_program \
    --steady=$steady --seconds="$2" --seed="$3"
  grep -v '^tutti: the forced' "$log"
}

# random_program RANKS SECONDS [SEED [VARIABLE=VALUE...]]
# A long run is many jobs with consecutive seeds, so that a failure is quick to repeat.
random_program() {
  local left seed=${3:-1}
  [[ $1 != *x* ]] || "$hosts" --probe
  for ((left = $2; left > 0; left -= 20, ++seed)); do
    random_job "$1" $((left < 20 ? left : 20)) "$seed" "${@:4}"
  done
}

# random_races RANKS SECONDS SEED
random_races() {
  succeeds preloaded "$1" TUTTI_RACE=often TUTTI_REPORT="$report" "$suite" random_program \
    --steady=1 --seconds="$2" --seed="$3"
  says '"raced in the job"' "$report"
}

"$@"
