#!/usr/bin/env bash
# A throw-away single-node Slurm for testing `snakemake --executor slurm`. Run as root.
#
#   apt-get install -y --no-install-recommends slurmctld slurmd slurm-client munge iproute2
#
#   local-slurm.sh start
#   local-slurm.sh exec snakemake --executor slurm ...
#   local-slurm.sh stop
#
# Everything runs in a private network namespace whose only interface is loopback, so
# nothing can be reached from outside, whatever address a daemon or srun binds.
# State is under $LOCAL_SLURM_DIR (default: local-slurm in the temporary folder); keep the
# path short (Unix socket limit) and its parents world-searchable (munge insists).
set -euo pipefail
DIR=${LOCAL_SLURM_DIR:-${TMPDIR:-/tmp}/local-slurm}
CONF_FILE=$DIR/slurm.conf
export PATH=$PATH:/usr/sbin

recorded() { # name -> its pid, only if that pid is still the process that we started
    local pid born
    [ -f "$DIR/$1.id" ] && read -r pid born <"$DIR/$1.id" || return 1
    [ "$(awk '$3 != "Z" {print $22}' "/proc/$pid/stat" 2>/dev/null)" = "$born" ] && echo "$pid"
}
launch() { # name command...
    local name=$1; shift
    "$@" >"$DIR/$name.log" 2>&1 </dev/null &
    echo "$! $(awk '{print $22}' "/proc/$!/stat")" >"$DIR/$name.id"
}
await() { # description command...
    local what=$1; shift
    for _ in $(seq 300); do "$@" >/dev/null 2>&1 && return; sleep 0.1; done
    echo "timed out waiting for $what; see $DIR/*.log" >&2; return 1
}
enter() {
    local pid
    pid=$(recorded netns) || { echo "local Slurm is not running" >&2; exit 1; }
    INSIDE=(nsenter --target="$pid" --net --mount env --chdir="$PWD")
}
namespace_ready() { [ "$(cat "/proc/$(recorded netns)/comm")" = sleep ]; }
node_idle() { [ "$("${INSIDE[@]}" sinfo -h -o %t)" = idle ]; }
queue_empty() { [ -z "$("${INSIDE[@]}" squeue -h)" ]; }

start() {
    if recorded netns >/dev/null; then echo "already running" >&2; exit 1; fi
    if [ -e "$DIR" ] && [ ! -e "$DIR/.local-slurm" ]; then echo "$DIR is not ours" >&2; exit 1; fi
    rm -rf "$DIR"; mkdir -p "$DIR"/{ctld,spool}; touch "$DIR/.local-slurm"
    trap stop EXIT
    launch netns unshare --net --mount sleep infinity
    await "the network namespace" namespace_ready
    enter
    "${INSIDE[@]}" ip link set lo up
    # Slurm resolves with AI_ADDRCONFIG, which fails if 127.0.0.1 is the only address.
    "${INSIDE[@]}" ip address add 127.0.0.2/8 dev lo
    # The plugin drops SLURM_CONF before its inner srun, so the configuration has to be at
    # the default path. This mount is visible only inside the namespace.
    "${INSIDE[@]}" mount --bind "$DIR" /etc/slurm

    head -c 1024 /dev/urandom | install -m 400 /dev/stdin "$DIR/munge.key"
    launch munged "${INSIDE[@]}" munged --foreground --key-file="$DIR/munge.key" \
        --socket="$DIR/munge.sock" --pid-file="$DIR/munged.pid" --seed-file="$DIR/munge.seed"
    await munge munge --no-input --socket="$DIR/munge.sock"

    cat >"$CONF_FILE" <<CONF
ClusterName=local
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$DIR/munge.sock
StateSaveLocation=$DIR/ctld
SlurmdSpoolDir=$DIR/spool
SlurmctldPidFile=$DIR/slurmctld.pid
SlurmdPidFile=$DIR/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=500
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=${LOCAL_SLURM_CPUS:-$(nproc)} RealMemory=16000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
CONF
    launch slurmctld "${INSIDE[@]}" slurmctld -D
    launch slurmd "${INSIDE[@]}" slurmd -D
    await "an idle node" node_idle
    trap - EXIT
    "${INSIDE[@]}" sinfo
}

stop() {
    local name pid
    if recorded slurmctld >/dev/null && recorded slurmd >/dev/null; then
        enter
        "${INSIDE[@]}" scancel --partition=main || true
        await "jobs to end" queue_empty || true
    fi
    for name in slurmd slurmctld munged netns; do
        pid=$(recorded $name) || continue
        kill "$pid"
        for _ in $(seq 150); do recorded $name >/dev/null || break; sleep 0.1; done
        if recorded $name >/dev/null; then kill -KILL "$pid"; fi
        echo "stopped $name ($pid)"
    done
}

case ${1:-} in
    start) start ;;
    stop) stop ;;
    exec) shift; enter; exec "${INSIDE[@]}" "$@" ;;
    *) echo "usage: $0 start | exec COMMAND... | stop" >&2; exit 2 ;;
esac
