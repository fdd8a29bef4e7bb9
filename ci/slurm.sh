#!/usr/bin/env bash
# Start a one-node Slurm on loopback, with its files in a scratch folder, and run the Slurm test on it. Needs root.
set -euo pipefail
cd "$(dirname "$0")/.."
ci/apt.sh slurm-wlm munge

scratch="$(mktemp -d)"
chmod 755 "$scratch"
daemons=()
stop() {
    scancel --user root || true
    kill "${daemons[@]}" || true
    wait
    rm -rf "$scratch"
}
trap stop EXIT

export SLURM_CONF="$scratch/slurm.conf"
mkdir "$scratch/state" "$scratch/spool"
cat >"$SLURM_CONF" <<CONF
ClusterName=vadbench
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket,cred_expire=10
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=2
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=2
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=1
PartitionName=ordinary Nodes=localhost Default=YES PriorityTier=1
PartitionName=urgent Nodes=localhost PriorityTier=2
CONF

mungekey --create --keyfile "$scratch/munge.key"
munged --foreground --force --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" \
    --pid-file "$scratch/munge.pid" --seed-file "$scratch/munge.seed" &>"$scratch/munge.log" &
daemons+=($!)
sleep 1
slurmctld -D &>"$scratch/slurmctld.log" &
daemons+=($!)
slurmd -D -N localhost &>"$scratch/slurmd.log" &
daemons+=($!)
for _ in $(seq 30); do
    sinfo --noheader --states idle 2>/dev/null | grep -q localhost && break
    sleep 1
done
sinfo --noheader --states idle | grep -q localhost || { tail "$scratch"/*.log; exit 1; }

VADBENCH_TEST_SLURM=1 .venv/bin/python -m pytest --slow tests/benchmarks/sweeps/test_slurm.py
