# shellcheck shell=bash
# The guest's adapter, and its two nodes. n1 and n2 share a kernel and the adapter; each has its
# own host name and its own /dev/infiniband.

set_up_guest() {
    hostname lab
    echo '127.0.0.1 localhost lab n1 n2' >/etc/hosts
    ip link set lo up
    mkdir -m 777 /run/lab
    [[ $LAB_INIT == systemd ]] || busybox syslogd -O /var/log/syslog
    modprobe -a dummy crc32_generic ib_uverbs rdma_rxe rdma_ucm
    add_adapter 0
    mount --make-rshared /
    local node
    for node in n1 n2; do
        unshare --mount --propagation slave --uts bash -ec "
            hostname $node
            cp -a /dev/infiniband /run/lab/$node.dev
            mount -t tmpfs -o mode=755 tmpfs /dev/infiniband
            mv /run/lab/$node.dev/* /dev/infiniband
            sleep infinity >/dev/null 2>&1 &
            echo \$! >/run/lab/$node.pid"
    done
}

# Soft-RoCE on a link that leads nowhere.
add_adapter() {
    ip link add "lab$1" type dummy
    ip address add "192.0.2.$(($1 + 1))/32" dev "lab$1"
    ip link set "lab$1" up
    rdma link add "rxe$1" type rxe netdev "lab$1"
    chmod 666 /dev/infiniband/*
}

# on NODE COMMAND...
on() {
    nsenter --target "$(<"/run/lab/$1.pid")" --mount --uts --wd=. "${@:2}"
}

# as USER COMMAND...: bounded in time, since a hang is what some tests look for.
as() {
    HOME=/home/$1 USER=$1 timeout -k 5 "${PATIENCE:-90}" \
        setpriv --reuid="$1" --regid="$1" --init-groups "${@:2}"
}

# limited BYTES COMMAND...: COMMAND may be a function; SOFT:HARD sets the two apart.
limited() (
    prlimit --pid "$BASHPID" --memlock="$1"
    "${@:2}"
)

# eventually COMMAND...: it asks less often in a long wait, where asking would take the guest's CPU.
eventually() {
    local start=$SECONDS
    until "$@"; do
        ((SECONDS - start < ${PATIENCE:-90})) || { echo "gave up waiting for: $*" >&2 && return 1; }
        if ((SECONDS - start < 5)); then sleep 0.2; else sleep 1; fi
    done
}

# detached COMMAND...: for starting daemons, since bats waits for whoever holds its descriptors.
detached() (
    local fd
    for fd in /proc/"$BASHPID"/fd/*; do
        fd=${fd##*/}
        ((fd < 3)) || exec {fd}>&-
    done
    "$@" </dev/null >>/var/log/daemons.log 2>&1
)

# Whether a process has ended, reaped or not.
gone() {
    [[ $(ps -o stat= -p "$1") != [^Z]* ]]
}

# stop_daemon PIDFILE
stop_daemon() {
    [[ -s $1 ]] || return 0
    local pid
    pid=$(<"$1")
    kill "$pid"
    eventually test ! -e "/proc/$pid"
    rm -f "$1"
}
