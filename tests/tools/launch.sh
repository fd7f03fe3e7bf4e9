#!/bin/bash
# One installation's programs under each family's launcher. The arguments are tutti, tutti-bench,
# tutti-calibrate and a program of that family.
# shellcheck source=tests/interpose/common.sh
source "$(dirname "$0")/../interpose/common.sh"

tutti=$1 bench=$2 calibrate=$3 program=$4
log=$scratch/log
name=MPICH other='Open MPI 4.1.4'
[[ $FAMILY != openmpi ]] || name='Open MPI' other='MPICH 4.0.2'
export XDG_CONFIG_HOME=$scratch
mkdir "$scratch/tutti"

launch -n 2 "$bench" allreduce -m 8:8 -i 1 --json "$scratch/bench.json" > "$log" 2>&1
expect_lines 1 'Tutti served 100%' "$log"
jq --exit-status --arg name "$name" '.ranks == 2 and (.host_mpi | startswith($name))' "$scratch/bench.json"

# A job finds the table under the name that the calibration gives for this MPI.
launch -n 2 "$calibrate" -o "$scratch/table" --budget 1 > "$log" 2>&1
expect_lines 1 "^mpi = \"$name " "$scratch/table"
table=$scratch/tutti/$(grep -o "table-$FAMILY-[0-9]*.toml" "$log")
cp "$scratch/table" "$table"
printf 'version = 1\nmachine.mpi = "%s"\n[[rule]]\nalgorithm = "host"\n' "$other" > "$scratch/tutti/table.toml"
SLURM_JOB_ID='' PBS_JOBID=7 launch -n 2 "$tutti" run --report "$scratch/run-%j.json" "$program" 8 1 > "$log" 2>&1
expect_lines 0 'tutti:' "$log"
jq --exit-status --arg table "$table" '.table == $table and .ranks == 2 and (.program | startswith("heat"))' \
  "$scratch/run-7.json"

rm "$table"
launch -n 2 "$tutti" run --report 1 "$program" 8 1 > "$log" 2>&1
expect_lines 1 "^tutti: .*table.toml was measured under \"$other\".*not its rules" "$log"
expect_lines 1 '^Tutti served [1-9]' "$log"
