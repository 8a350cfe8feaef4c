# shellcheck shell=bash
# Networks as sites build them. `everywhere network NAME` replaces the last one with network_NAME, and
# `everywhere network flat` brings back the two isolated rails of rails.bash. A fault of one node is on n3.

network() {
    local device
    for device in /sys/class/infiniband/*; do echo "link delete ${device##*/}"; done | rdma -b -
    # Group 1 has the detours of `impair`, and group 2 the links that are made below. The tables are those that we advise.
    printf '%s\n' 'link delete group '{1,2} 'rule delete table '{4791,4792} | ip -force -batch - &>/dev/null || true
    printf 'qdisc delete dev %s clsact\n' rail0 rail1 eth0 | tc -force -batch - &>/dev/null || true
    [[ $(</sys/class/net/rail0/address) == *:01:0? ]] || swap_cables
    printf '%s\n' 'link set rail'{0,1}' down' 'address flush dev rail'{0,1} 'link set rail'{0,1}' mtu 4200 up' | ip -batch -
    tee /proc/sys/net/ipv4/conf/{all,default,rail0,rail1}/arp_{ignore,announce} <<<0 >/dev/null
    "network_$1"
    chmod 666 /dev/infiniband/*
}

ME=${HOSTNAME#n}

# adapters LINK...: rxe0 on the first, and so on.
adapters() {
    local link number=0
    for link; do echo "link add rxe$((number++)) type rxe netdev $link"; done | rdma -b -
}

network_flat() {
    printf 'address add %s/24 dev %s\n' "${RAIL_SUBNETS[0]}.$ME" rail0 "${RAIL_SUBNETS[1]}.$ME" rail1 | ip -batch -
    adapters rail0 rail1
}

# The router lives on n1, in a namespace of its own, and serves every network below at once.
# It has a port on each rail, and on each of those a VLAN for each node.
start_router() {
    [[ $HOSTNAME == n1 && ! -e /run/netns/router ]] || return 0
    local rail node port
    printf '%s\n' 'netns add router' 'link set eth'{3,4}' netns router' | ip -batch -
    ip netns exec router sysctl -q net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1 net.ipv6.conf.default.accept_dad=0
    for rail in 0 1; do
        port=eth$((rail + 3))
        printf '%s\n' "link set $port mtu 4200 up" "address add ${RAIL_SUBNETS[rail]}.254/24 dev $port"
        for node in 1 2 3 4; do
            printf '%s\n' "link add link $port name $port.$node up type vlan id 1$rail$node" \
                "address add 10.$rail.$node.254/24 dev $port.$node" \
                "address add 2001:db8:$rail:$node::fe/64 dev $port.$node nodad"
        done
    done | ip -n router -batch -
}

network_joined_rails() {
    start_router
    network_flat
    ip -batch - <<BATCH
route add ${RAIL_SUBNETS[1]}.0/24 via ${RAIL_SUBNETS[0]}.254 dev rail0 metric 100
route add ${RAIL_SUBNETS[0]}.0/24 via ${RAIL_SUBNETS[1]}.254 dev rail1 metric 100
BATCH
}

# routed 4|6: each port has a VLAN and a subnet to itself, and the switch takes no untagged frames.
routed() {
    local rail
    start_router
    for rail in 0 1; do
        echo "link add link rail$rail name vlan$rail group 2 up type vlan id 1$rail$ME"
        if (($1 == 4)); then
            echo "address add 10.$rail.$ME.1/24 dev vlan$rail"
            echo "route add 10.0.0.0/15 via 10.$rail.$ME.254 dev vlan$rail metric 10$rail"
        else
            echo "address add 2001:db8:$rail:$ME::1/64 dev vlan$rail nodad"
            echo "route add 2001:db8::/32 via 2001:db8:$rail:$ME::fe dev vlan$rail metric 10$rail"
        fi
    done | ip -batch -
    for rail in 0 1; do
        printf '%s\n' "qdisc add dev rail$rail clsact" "filter add dev rail$rail ingress protocol ipv6 matchall action drop"
    done | tc -batch -
    adapters rail0 rail1
}

network_routed() { routed 4; }
network_routed_ipv6() { routed 6; }

network_missing_route() {
    routed 4
    [[ $HOSTNAME != n3 ]] || ip route delete 10.0.0.0/15 dev vlan1
}

network_ipv6() {
    printf 'address add %s/64 dev %s nodad\n' "2001:db8:a::$ME" rail0 "2001:db8:b::$ME" rail1 | ip -batch -
    adapters rail0 rail1
}

# Soft-RoCE does not know its own packets once a VRF has received them, so those that arrive take a side door:
# a VLAN outside the VRF, with the same address. Address resolution and sending stay inside.
network_vrf() {
    local rail
    for rail in 0 1; do
        printf '%s\n' "link add vrf$rail group 2 up type vrf table 10$rail" "link set rail$rail master vrf$rail"
    done | ip -batch -
    network_flat
    for rail in 0 1; do
        printf '%s\n' "link add link rail$rail name door$rail group 2 up type vlan id 9" \
            "address add ${RAIL_SUBNETS[rail]}.$ME/32 dev door$rail"
    done | ip -batch -
    for rail in 0 1; do
        printf '%s\n' "qdisc add dev rail$rail clsact" \
            "filter add dev rail$rail ingress protocol ip flower ip_proto udp dst_port 4791 action mirred ingress redirect dev door$rail"
    done | tc -batch -
}

# Rail 0 is a bond, whose second member stands by.
network_bond() {
    modprobe bonding max_bonds=0
    ip -batch - <<BATCH
link add bond0 group 2 mtu 4200 type bond mode active-backup miimon 100 primary rail0
link add spare0 group 2 mtu 4200 type veth peer name far0
link set far0 up
link set rail0 down
link set rail0 master bond0
link set spare0 master bond0
link set bond0 up
address add ${RAIL_SUBNETS[0]}.$ME/24 dev bond0
address add ${RAIL_SUBNETS[1]}.$ME/24 dev rail1
BATCH
    adapters bond0 rail1
}

network_degraded_bond() {
    network_bond
    [[ $HOSTNAME != n3 ]] || ip link set far0 down
}

# Both ports are on the wire of rail 0, and with Linux's defaults each answers ARP for the other.
network_shared_subnet() {
    local port
    for port in 0 1; do
        printf '%s\n' "link add link rail0 name port$port address 52:54:00:01:0$port:0$ME group 2 up type macvlan mode bridge" \
            "address add ${RAIL_SUBNETS[0]}.$((port + 1))$ME/24 dev port$port"
    done | ip -batch -
    adapters port0 port1
}

network_shared_subnet_arp_set() {
    network_shared_subnet
    sysctl -q net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2
}

network_shared_subnet_routed() {
    local port
    network_shared_subnet_arp_set
    for port in 0 1; do
        printf '%s\n' "route add ${RAIL_SUBNETS[0]}.0/24 dev port$port table 479$((port + 1))" \
            "rule add from ${RAIL_SUBNETS[0]}.$((port + 1))$ME table 479$((port + 1))"
    done | ip -batch -
}

# The card that has the node's own address could do RoCE, but its network carries none.
network_front_end() {
    network_flat
    rdma link add rxe2 type rxe netdev eth0
    drop_arriving eth0
}

# The order of the adapters stays, as that of PCI addresses would.
network_swapped_names() {
    network_flat
    [[ $HOSTNAME == n3 ]] || return 0
    rdma dev set rxe0 name rxe9
    rdma dev set rxe1 name rxe0
    rdma dev set rxe9 name rxe1
}

swap_cables() {
    printf 'link set %s\n' rail{0,1}' down' 'rail0 name rail9' 'rail1 name rail0' 'rail9 name rail1' rail{0,1}' up' | ip -batch -
}

network_swapped_cables() {
    [[ $HOSTNAME != n3 ]] || swap_cables
    network_flat
}

network_slow_arp() {
    network_flat
    [[ $HOSTNAME != n3 ]] || impair 0 in 'delay 5s' protocol arp matchall
}

nothing_is_delayed() { ! tc -s qdisc | grep -q 'backlog [1-9]'; }

# drop_arriving LINK [U32-MATCH...]: of its RoCE packets.
drop_arriving() {
    tc -batch - <<BATCH
qdisc add dev $1 clsact
filter add dev $1 ingress protocol ip u32 match ip protocol 17 0xff match ip dport 4791 0xffff ${*:2} action drop
BATCH
}

drop_on_both_rails() {
    network_flat
    drop_arriving rail0 "$@"
    drop_arriving rail1 "$@"
}

# UCX's class, 106, without its two bits for ECN.
network_dropped_class() { drop_on_both_rails match ip tos 104 0xfc; }
# The first byte after UDP's header is the opcode, and its top three bits are the transport.
network_dropped_datagrams() { drop_on_both_rails match u8 0x60 0xe0 at 28; }
# Switches spread flows over their uplinks by the UDP source port.
network_bad_path() { drop_on_both_rails match ip sport 0 3; }
