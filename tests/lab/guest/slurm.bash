# shellcheck shell=bash
# A Slurm cluster on n1 and n2, whose daemons have 64 KiB of locked memory.

start_controller() {
    mkdir -p /run/munge /var/spool/slurmctld /var/spool/slurmd /etc/slurm/plugstack.conf.d
    chown munge: /run/munge
    [[ -e /run/munge/munged.pid ]] || setpriv --reuid=munge --regid=munge --init-groups munged
    cp /opt/lab/guest/slurm.conf /etc/slurm/slurm.conf
    echo 'CgroupPlugin=cgroup/v2' >/etc/slurm/cgroup.conf
    [[ $LAB_INIT == systemd ]] || echo 'IgnoreSystemd=yes' >>/etc/slurm/cgroup.conf
    slurmctld -c
}

# start_slurmd NODE [WRAPPER...]: also restarts it. The wrapper can change what slurmd inherits.
start_slurmd() {
    stop_daemon "/run/slurmd-$1.pid"
    detached on "$1" prlimit --memlock=65536 "${@:2}" /usr/sbin/slurmd -N "$1"
    eventually slurmd_answers "$1"
}

slurmd_answers() {
    [[ -s /run/slurmd-$1.pid ]] && (: </dev/tcp/127.0.0.1/1700"${1#n}") 2>/dev/null
}

nodes_are_idle() {
    [[ $(sinfo -h -o '%t %N') == 'idle n[1-2]' ]]
}

# undrain NODES: Slurm then starts no job on them until they have registered again.
undrain() {
    scontrol update NodeName="$1" State=UNDRAIN
    eventually nodes_respond "$1"
}

nodes_respond() {
    [[ $(sinfo -h -n "$1" -o %t) != *'*'* ]]
}

start_slurm() {
    [[ ! -e /run/slurmctld.pid ]] || return 0
    detached start_controller
    start_slurmd n1
    start_slurmd n2
    eventually nodes_are_idle
}

stop_slurm() {
    [[ -e /run/slurmctld.pid ]] || return 0
    local pids pid
    pids=$(cat /run/slurmctld.pid /run/slurmd-*.pid)
    xargs kill <<<"$pids"
    for pid in $pids; do eventually gone "$pid"; done
    rm -f /run/slurmctld.pid /run/slurmd-*.pid
}

# plugstack [optional|required] [SETTING...]; without arguments, disables the plugin.
plugstack() {
    echo "${1:+$1 ib_preflight.so ${*:2}}" >/etc/slurm/plugstack.conf.d/ib-preflight.conf
}
