#!/bin/bash
# `srun tutti run` under both families, on a Slurm of one node in namespaces of its own. The
# arguments are tutti, tutti-bench, and a program for Open MPI and one for MPICH.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

if [[ $1 != --inside ]]; then
  # All that is started there ends with the first process.
  isolate=(unshare --net --uts --ipc --pid --mount-proc --kill-child)
  if ((EUID != 0)) || ! command -v slurmctld slurmd srun > /dev/null || ! "${isolate[@]}" true; then
    echo "This takes Slurm, root and namespaces."
    exit 77
  fi
  exec "${isolate[@]}" "$0" --inside "$@"
fi

# shellcheck source=tests/interpose/common.sh
source "$(dirname "$0")/../interpose/common.sh"
tutti=$(realpath "$2") bench=$(realpath "$3")
declare -A programs=([pmix]=$(realpath "$4") [pmi2]=$(realpath "$5"))
declare -A names=([pmix]='Open MPI' [pmi2]=MPICH)
cd "$scratch"

ip link set lo up
# Slurm resolves no address on a host that has only 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
hostname localhost
unset "${!SLURM_@}"
export SLURM_CONF=$scratch/slurm.conf XDG_CONFIG_HOME=$scratch
cat > slurm.conf << END
ClusterName=tutti
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
TmpFS=$scratch
MailProg=/bin/true
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=localhost Default=YES
END
mkdir state spool
slurmctld -D > daemons.log 2>&1 &
slurmd -D >> daemons.log 2>&1 &
until [[ $(timeout 5 sinfo --noheader --format %t 2> /dev/null) == idle ]]; do
  ((SECONDS < 60)) || fail "Slurm did not start:"$'\n'"$(cat daemons.log)"
  sleep 0.2
done

# step SRUN-ARGUMENT...
step() {
  timeout -k 5 60 srun -n 2 "$@" < /dev/null > log 2>&1
}

job=1
for protocol in pmix pmi2; do
  step --mpi=$protocol "$tutti" run --report 'run-%j.json' "${programs[$protocol]}" 8 1 || fail "$(cat log)"
  expect_lines 0 'tutti:' log
  jq --exit-status --arg name "${names[$protocol]}" \
    '.ranks == 2 and .calls_served > 0 and (.host_mpi | startswith($name))' run-$job.json

  step --mpi=$protocol "$bench" allreduce -m 8:8 -i 1 --json bench.json || fail "$(cat log)"
  jq --exit-status --arg name "${names[$protocol]}" '.ranks == 2 and (.host_mpi | startswith($name))' bench.json
  job=$((job + 2))
done

# Without a protocol, MPICH makes a job of each rank.
! step --mpi=none env MPI_LOCALNRANKS=2 "$bench" allreduce || fail "no failure: $(cat log)"
expect_lines 2 'started 2 ranks, but MPICH .* sees one' log
