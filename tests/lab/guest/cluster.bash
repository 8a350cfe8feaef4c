# shellcheck shell=bash
# Four guests with a kernel each. This replaces those functions of node.bash and slurm.bash that
# know of two nodes in one guest.
# shellcheck source=tests/lab/guest/node.bash
source /opt/lab/guest/node.bash
# shellcheck source=tests/lab/guest/slurm.bash
source /opt/lab/guest/slurm.bash
# shellcheck source=tests/lab/guest/rails.bash
source /opt/lab/guest/rails.bash
# shellcheck source=tests/lab/guest/networks.bash
source /opt/lab/guest/networks.bash
# shellcheck source=tests/lab/guest/nccl.bash
source /opt/lab/guest/nccl.bash

NODES=(n1 n2 n3 n4)

# Each guest runs this as it boots. On n1 it returns once all have.
join_cluster() {
    hostname "$LAB_GUEST"
    HOSTNAME=$LAB_GUEST
    printf '%s\n' '127.0.0.1 localhost' '192.0.2.'{'1 n1','2 n2','3 n3','4 n4'} >/etc/hosts
    mkdir -m 777 /run/lab
    busybox syslogd -O /var/log/syslog
    prlimit --pid "$BASHPID" --memlock=unlimited
    modprobe -a virtio_net crc32_generic ib_uverbs rdma_rxe rdma_ucm
    ip link set lo up
    ip address add "192.0.2.${HOSTNAME#n}/24" dev eth0
    ip link set eth0 up
    ip link set eth1 name rail0
    ip link set eth2 name rail1
    set_up_rail 0
    set_up_rail 1
    mount -t 9p -o trans=virtio,msize=512000,access=user home /home
    # nc ignores SIGCHLD, and a slurmd that inherits that never sees its tasks end.
    detached busybox nc -ll -p 7000 -e env --default-signal /opt/lab/guest/serve &
    [[ $HOSTNAME == n1 ]] || return 0

    local name
    for name in alice bob; do install -d -o $name -g $name /home/$name; done
    for name in "${NODES[@]}"; do PATIENCE=300 eventually listens "$name" 7000; done
}

# listens NODE PORT
listens() { (: </dev/tcp/"$1"/"$2") 2>/dev/null; }

# on NODE COMMAND...: as root, and not through Slurm. COMMAND may be a function that this file
# defines or sources. It has no input, and its errors come with its output.
on() (
    local line output status
    exec {line}<>/dev/tcp/"$1"/7000 || exit
    { printf '%q ' "${@:2}" && echo; } >&"$line"
    if ! IFS= read -rd '' -t "${PATIENCE:-180}" -u "$line" output || ! read -ru "$line" status; then
        echo "$1 did not finish: ${*:2}" >&2
        exit 124
    fi
    printf %s "$output"
    exit "$status"
)

# everywhere COMMAND...: on all nodes at once. Fails if it fails on any.
everywhere() (
    local node pid pids=() status=0
    for node in "${NODES[@]}"; do
        on "$node" "$@" &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid" || status=$?; done
    exit $status
)

# write_file PATH [LINE...], for `on` and `everywhere`, which take no redirection.
write_file() { printf '%s\n' "${@:2}" >"$1"; }

# configure_slurm [LINE...]: on this node, with these lines added to slurm.conf.
configure_slurm() {
    mkdir -p /run/munge /var/spool/slurmctld /var/spool/slurmd /etc/slurm/plugstack.conf.d
    write_file /etc/slurm/cgroup.conf CgroupPlugin=cgroup/v2 IgnoreSystemd=yes
    write_file /etc/slurm/slurm.conf "$(grep -Ev '^(SlurmctldHost|NodeName|PartitionName)=' /opt/lab/guest/slurm.conf)" \
        SlurmctldHost=n1 "$@" 'NodeName=n[1-4] CPUs=4' 'PartitionName=all Nodes=n[1-4] Default=YES State=UP'
    [[ ! -e /run/munge/munged.pid ]] || return 0
    chown munge: /run/munge
    detached setpriv --reuid=munge --regid=munge --init-groups munged
}

# restart_slurmd [WRAPPER...]: on this node. The wrapper can change what slurmd inherits.
restart_slurmd() {
    stop_daemon "/run/slurmd-$HOSTNAME.pid"
    detached "$@" /usr/sbin/slurmd
    eventually listens "$HOSTNAME" 6818
}

nodes_are_idle() {
    [[ $(sinfo -h -p all -o '%t %N') == 'idle n[1-4]' ]]
}

# start_slurm [LINE...]: also starts it afresh, with no job or drained node and these lines added to
# slurm.conf.
# shellcheck disable=SC2120 # the lines are optional
start_slurm() {
    stop_daemon /run/slurmctld.pid
    everywhere configure_slurm "$@"
    detached slurmctld -c
    eventually listens n1 6817
    everywhere restart_slurmd
    eventually nodes_are_idle
}

# plugstack [optional|required] [SETTING...]; without arguments, disables the plugin.
plugstack() {
    everywhere write_file /etc/slurm/plugstack.conf.d/ib-preflight.conf "${1:+$1 ib_preflight.so ${*:2}}"
}

# break_driver ACTION CALL NTH [DEVICE]: on this node; see helpers/faults.cpp.
break_driver() {
    write_file /run/lab/fault "$*"
    write_file /etc/ld.so.preload /usr/lib/lab/libfaults.so
}

keep_cpu_busy() {
    touch /run/lab/busy
    detached bash -c 'while [[ -e /run/lab/busy ]]; do :; done' &
}

# Run everywhere, this undoes every fault that has a function here or in rails.bash, and the settings.
mend() {
    rm -f /etc/ld.so.preload /run/lab/{fault,busy} /etc/ib-preflight.{conf,off}
    mend_rails
}
