# shellcheck shell=bash
# The cluster's two rails, and their faults. Rail 0 is the link rail0 with the adapter rxe0 on it,
# and rail 1 likewise. Each function acts on the node that runs it: `on n3 cut_cable 1`.

RAIL_SUBNETS=(198.51.100 203.0.113)

# set_up_rail RAIL: GID 0 is link-local, and GID 1 has the rail's IPv4 address.
set_up_rail() {
    ip link set "rail$1" mtu 4200 up
    [[ -e /sys/class/infiniband/rxe$1 ]] || rdma link add "rxe$1" type rxe netdev "rail$1"
    ip address add "${RAIL_SUBNETS[$1]}.${HOSTNAME#n}/24" dev "rail$1"
    chmod 666 /dev/infiniband/*
}

# impair RAIL in|out|both NETEM-OPTIONS FILTER...: the frames that match take a detour through netem.
# The port stays ACTIVE, and a sender is not told of a loss, as it would be by a filter that drops.
impair() {
    local rail=rail$1 side sides=(ingress egress) detour
    [[ $2 != in ]] || sides=(ingress)
    [[ $2 != out ]] || sides=(egress)
    for side in "${sides[@]}"; do
        detour=detour$((RANDOM))x$1
        ip link add "$detour" group 1 mtu 4200 txqueuelen 10000 up type ifb
        tc -batch - <<BATCH
qdisc add dev $detour root netem limit 10000 $3
qdisc replace dev $rail clsact
filter add dev $rail $side ${*:4} action mirred egress redirect dev $detour
BATCH
    done
}

# Each of these takes RAIL [in|out], and affects both directions unless one is given.
cut_cable() { impair "$1" "${2:-both}" 'loss 100%' matchall; }
drop_large_frames() { impair "$1" "${2:-both}" 'loss 100%' basic match '"meta(pkt_len gt 1600)"'; }
lose_a_fifth() { impair "$1" "${2:-both}" 'loss 20%' matchall; }
slow_down() { impair "$1" "${2:-both}" 'rate 8mbit' matchall; }
drop_roce() {
    impair "$1" "${2:-both}" 'loss 100%' protocol ip flower ip_proto udp dst_port 4791
    impair "$1" "${2:-both}" 'loss 100%' protocol ipv6 flower ip_proto udp dst_port 4791
}

# cut_off_from RAIL NODE...
cut_off_from() {
    local node mac
    for node in "${@:2}"; do
        mac=52:54:00:00:0$(($1 + 1)):0${node#n}
        impair "$1" in 'loss 100%' flower src_mac "$mac"
        impair "$1" out 'loss 100%' flower dst_mac "$mac"
    done
}

# remove_adapter RAIL
remove_adapter() { rdma link delete "rxe$1"; }

# move_gid RAIL: the rail still works, but with GID 1 empty and its address at GID 2, as after a
# change of address.
move_gid() {
    echo 1 >"/proc/sys/net/ipv4/conf/rail$1/promote_secondaries"
    ip address add "${RAIL_SUBNETS[$1]}.10${HOSTNAME#n}/24" dev "rail$1"
    eventually gid_is_set "$1" 2
    ip address delete "${RAIL_SUBNETS[$1]}.${HOSTNAME#n}/24" dev "rail$1"
    eventually gid_is_empty "$1" 1
}

# gid_is_set RAIL INDEX
gid_is_set() { grep -qs '[1-9a-f]' "/sys/class/infiniband/rxe$1/ports/1/gids/$2"; }
gid_is_empty() { ! gid_is_set "$@"; }

# Undoes all of the above. Run it everywhere, so that no node remembers an address that did not
# answer, or still knows one that the next fault should hide.
mend_rails() {
    local rail
    # Soft-RoCE has no PCI addresses, so NCCL orders its adapters by age.
    [[ -e /sys/class/infiniband/rxe0 || ! -e /sys/class/infiniband/rxe1 ]] || remove_adapter 1
    for rail in 0 1; do
        if [[ $(<"/sys/class/net/rail$rail/operstate") != down ]] && gid_is_set $rail 1; then continue; fi
        ip -4 address flush dev rail$rail
        set_up_rail $rail
        eventually gid_is_set $rail 1
    done
    if compgen -G '/sys/class/net/detour*' >/dev/null; then
        printf 'qdisc %s clsact\n' {replace,delete}' dev rail'{0,1} | tc -batch -
        ip link delete group 1
    fi
    printf 'neighbour flush dev %s\n' rail0 rail1 | ip -batch -
    chmod 666 /dev/infiniband/*
}

# packets RAIL...: for each, how many its adapter has sent, and then how many it has received.
packets() {
    local rail
    for rail; do cat "/sys/class/infiniband/rxe$rail/ports/1/hw_counters/"{sent,rcvd}_pkts; done
}
