#!/usr/bin/env bats
# `check` and `run` against live faults. Each fault must give its own code and no other, and where
# its remedy has a command, that command must mend it.
# shellcheck disable=SC2016,SC2154 # commands expand their own variables; `run` sets stderr
load guest/testing

setup() { start_clean; }

check() { limited "${MEMLOCK:-unlimited}" as alice ib-preflight --format=json "$@"; }

# fails_with CODE [FLAG...]
fails_with() {
    run -1 check "${@:2}"
    equal "$(codes)" "$1"
}

passes() {
    run -0 check "$@"
    equal "$(codes)" ''
}

# Runs what the last report printed for CODE.
apply_fix() {
    local command
    command=$(finding "$1" command)
    [[ $command != null ]]
    bash -ec "$command"
}

# take_away PATH
take_away() {
    undo mv /var/tmp/taken "$1"
    mv "$1" /var/tmp/taken
}

second_adapter() {
    undo ip link delete lab1
    undo rdma link delete rxe1
    add_adapter 1
}

@test "a healthy node passes with no finding at all, at each depth" {
    local depth
    for depth in quick full; do
        passes --probe=$depth
        equal "$(jq -c '[.findings, .adapters[0].probe, .adapters[0].ports[0].usable]' <<<"$output")" '[[],"ok",true]'
    done
}

@test "probe=full sends a real message, and fits a limit of exactly min_memlock" {
    local counter=/sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts before
    before=$(<$counter)
    MEMLOCK=$((512 << 20)) passes --probe=full
    (($(<$counter) > before))
}

@test "limits of 0, 64 KiB and 8 MiB are memlock-low" {
    MEMLOCK=0 fails_with memlock-low
    MEMLOCK=65536 fails_with memlock-low
    MEMLOCK=$((8 << 20)) fails_with memlock-low --probe=full
    equal "$(finding memlock-low message)" 'locked memory is limited to 8 MiB; RDMA needs 512 MiB or more'
    MEMLOCK=$((8 << 20)) passes --min-memlock=8M --probe=full
    MEMLOCK=65536 fails_with memlock-low --min-memlock=0
}

@test "a limit that is huge but finite reaches a spawned probe" {
    run -0 limited 9223372036854775807 ib-preflight --user alice
}

@test "a soft limit that a shell lowered is mended by the printed command" {
    MEMLOCK=65536:unlimited fails_with memlock-low
    has "$(finding memlock-low cause)" shell
    limited 65536:unlimited as alice bash -ec "$(finding memlock-low command); ib-preflight"
}

@test "a limit from PAM is told apart, and mended by the printed command" {
    undo rm -f /etc/security/limits.d/{lab,zz-memlock}.conf
    echo '* - memlock 64' >/etc/security/limits.d/lab.conf
    run -1 su -l alice -c 'ib-preflight --format=json'
    has "$(finding memlock-low cause)" PAM
    apply_fix memlock-low
    su -l alice -c ib-preflight
}

@test "a container's limit is told apart" {
    run -1 limited 65536 unshare --pid --fork --mount-proc env container=lab \
        setpriv --reuid=alice --regid=alice --init-groups sh -c 'ib-preflight --format=json; exit'
    has "$(finding memlock-low cause)" container
}

@test "root at 64 KiB passes with memlock-exempt, and --user then fails" {
    run -0 limited 65536 ib-preflight --format=json
    equal "$(jq -r '[.findings[].code] | join(",")' <<<"$output")" memlock-exempt
    run -1 limited 65536 ib-preflight --format=json --user alice
    equal "$(codes) $(jq -r '.adapters[0].probe' <<<"$output")" 'memlock-low failed'
    run -2 as alice ib-preflight --user bob
}

@test "root in a user namespace is not exempt" {
    run -1 limited 65536 as alice unshare --map-root-user ib-preflight --format=json
    equal "$(codes)" memlock-low
}

@test "nor is root in a namespace that maps every user, as Slurm's can" {
    mkfifo mapped
    undo rm mapped
    prlimit --memlock=65536 unshare --user bash -c 'read -r <mapped; exec ib-preflight --format=json' >report.json 3>&- &
    eventually grep -q bash /proc/$!/comm
    echo '0 0 4294967295' | tee /proc/$!/{u,g}id_map
    echo >mapped
    wait $! || true
    output=$(<report.json)
    equal "$(codes) $(jq .memlock.exempt report.json)" 'memlock-low false'
}

@test "ignore=memlock-low does not hide the call that the limit made fail" {
    MEMLOCK=65536 fails_with mr-failed --ignore=memlock-low
    MEMLOCK=$((8 << 20)) passes --ignore=memlock-low
}

@test "device-denied, without the 5 s that libibverbs would wait" {
    mkdir -p /dev/char
    undo chmod 666 /dev/infiniband/uverbs0
    chmod 600 /dev/infiniband/uverbs0
    fails_with device-denied --timeout=4.9s
    apply_fix device-denied
    passes

    undo chmod 755 /dev/infiniband
    chmod 700 /dev/infiniband
    fails_with device-denied
    apply_fix device-denied
    passes
}

@test "device-node-missing" {
    rm /dev/infiniband/uverbs0
    fails_with device-node-missing
    has "$(finding device-node-missing message)" /dev/infiniband/uverbs0
    apply_fix device-node-missing
    passes
}

@test "an Omni-Path adapter needs its own device node too" {
    undo rdma dev set hfi1_0 name rxe0
    rdma dev set rxe0 name hfi1_0
    fails_with device-node-missing
    has "$(finding device-node-missing message)" /dev/hfi1_0
    undo rm /dev/hfi1_0
    mknod -m 600 /dev/hfi1_0 c 1 3
    fails_with device-denied
    apply_fix device-denied
    passes
}

@test "what a user may not read in /sys is unknown, not absent" {
    local path
    for path in /sys/class/infiniband{,/rxe0/ports,_verbs,_verbs/uverbs0/ibdev}; do
        undo chmod o+rX "$path"
        chmod o-r "$path"
        run -3 check
        equal "$(codes)" probe-crashed
        chmod o+r "$path"
    done
}

@test "a capture is judged as the node was" {
    undo chmod 666 /dev/infiniband/uverbs0
    chmod 600 /dev/infiniband/uverbs0
    MEMLOCK=$((8 << 20)) fails_with memlock-low,device-denied
    local live=$output
    limited $((8 << 20)) as alice ib-preflight capture >capture.json
    chmod 666 /dev/infiniband/uverbs0
    run -1 check --from capture.json
    equal "$(jq 'del(.time)' <<<"$output")" "$(jq 'del(.time)' <<<"$live")"
    equal "$(jq '.time | fromdate' <<<"$output")" "$(jq .facts.time capture.json)"
    passes --from capture.json --min-memlock=8M --ignore=device-denied
}

@test "provider-missing" {
    take_away /etc/libibverbs.d/rxe.driver
    fails_with provider-missing
}

@test "library-missing, unless LD_LIBRARY_PATH has one, which root does not pass on" {
    local library
    library=$(realpath /usr/lib/x86_64-linux-gnu/libibverbs.so.1)
    install -D "$library" /var/tmp/lib/libibverbs.so.1
    take_away "$library"
    fails_with library-missing
    export LD_LIBRARY_PATH=/var/tmp/lib
    passes
    equal "$(jq -r .library <<<"$output")" /var/tmp/lib/libibverbs.so.1
    run -1 limited unlimited ib-preflight --format=json --user alice
    equal "$(codes)" library-missing
}

# Soft-RoCE needs ib_uverbs loaded, so its entries are covered instead.
@test "uverbs-missing" {
    undo umount /sys/class/infiniband_verbs
    mount -t tmpfs tmpfs /sys/class/infiniband_verbs
    fails_with uverbs-missing
}

@test "port-down, which a job is told outside strict too, since the port has an address" {
    undo ip link set lab0 up
    ip link set lab0 down
    run -0 limited unlimited as alice ib-preflight run -- true
    has "$output" 'warning: rxe0:1 is DOWN'
    fails_with port-down
    apply_fix port-down
    eventually grep -q ACTIVE /sys/class/infiniband/rxe0/ports/1/state
    passes
}

@test "cgroup-limit, on handles and on objects" {
    undo rmdir /sys/fs/cgroup/lab
    mkdir /sys/fs/cgroup/lab
    check_in_cgroup() ( echo $BASHPID >/sys/fs/cgroup/lab/cgroup.procs && check --probe=quick )
    local limit
    for limit in 'hca_handle=0 hca_object=max' 'hca_handle=max hca_object=2'; do
        echo "rxe0 $limit" >/sys/fs/cgroup/lab/rdma.max
        run -1 check_in_cgroup
        equal "$(codes)" cgroup-limit
        has "$(finding cgroup-limit remedy)" /sys/fs/cgroup/lab/rdma.max
    done
    echo 'rxe0 hca_object=max' >/sys/fs/cgroup/lab/rdma.max
    run -0 check_in_cgroup
}

@test "a driver's own EAGAIN is no cgroup limit, and does not pass for a hidden device" {
    second_adapter
    fault eagain open_device 1 rxe1
    fails_with open-failed
}

@test "a failing list, open, completion queue, region, queue pair and loopback" {
    fault fail get_device_list 1
    fails_with open-failed
    has "$(finding open-failed message)" 'list of devices' 'Cannot allocate memory'
    fault fail open_device 1
    fails_with open-failed
    fault fail create_cq 3
    fails_with cq-failed
    fault fail reg_mr 1
    fails_with mr-failed
    fault fail create_qp 1
    fails_with qp-failed
    fault fail create_cq 4
    passes
    fails_with cq-failed --probe=full
    fault fail reg_mr 400
    passes
    fails_with mr-failed --probe=full
    fault fail modify_qp 2
    passes
    fails_with loopback-failed --probe=full
}

@test "a second completion queue that fails under 64 KiB, as on mlx4, is the limit's fault" {
    fault fail create_cq 2
    MEMLOCK=65536 fails_with memlock-low
}

@test "a hang and a crash, in a device and in the library" {
    local case
    for case in 'create_cq creating the first completion queue (512 entries) on rxe0' \
        'close_device closing the device on rxe0' 'get_device_list loading libibverbs'; do
        fault hang "${case%% *}" 1
        run -3 check --timeout=3s
        equal "$(codes)" probe-timeout
        has "$(finding probe-timeout message)" "${case#* }"
        fault crash "${case%% *}" 1
        run -3 check
        equal "$(codes)" probe-crashed
        has "$(finding probe-crashed message)" "${case#* }"
        has "$(finding probe-crashed cause)" 'signal 11'
    done
}

@test "a check that is killed takes its probe along" {
    second_adapter
    fault hang create_cq 1
    ib-preflight health --timeout=600s 3>&- &
    eventually awk 'END { exit NR != 2 }' /run/lab/probes
    kill -KILL $!
    local pid
    while read -r pid; do eventually gone "$pid"; done < <(grep -oP 'pid=\K[0-9]+' /run/lab/probes)
}

@test "an adapter that hangs or crashes is named, and the other is still reported" {
    second_adapter
    local action
    for action in hang crash; do
        fault $action open_device 1 rxe0
        run -3 check --timeout=3s
        equal "$(jq -c '[[.findings[].subject], [.adapters[].probe]]' <<<"$output")" '[["rxe0"],["unknown","ok"]]'
    done
    : >/run/lab/probes
    passes --ignore-devices=rxe0
    equal "$(count "$(</run/lab/probes)" .)" 1
}

@test "adapters that hang or crash keep none of the others from its turn" {
    local n action
    for n in 1 2 3 4; do
        undo ip link delete "lab$n"
        undo rdma link delete "rxe$n"
        add_adapter "$n"
    done
    for action in hang crash; do
        fault $action open_device 1
        run -3 check --timeout=4s
        equal "$(jq -c '[.findings[].subject]' <<<"$output")" '["rxe0,rxe1,rxe2,rxe3,rxe4"]'
        has "$output" 'opening the device on rxe0, rxe1, rxe2, rxe3, rxe4'
    done
}

@test "no-adapter, unless none is expected" {
    undo chmod 666 /dev/infiniband/uverbs0
    undo rdma link add rxe0 type rxe netdev lab0
    rdma link delete rxe0
    fails_with no-adapter
    MEMLOCK=65536 passes --min-ports=0
    run -0 ib-preflight health
    run -1 ib-preflight health --min-ports=1
}

@test "shm-low" {
    undo mount -o remount,size=50% /dev/shm
    mount -o remount,size=64M /dev/shm
    run -0 check
    equal "$(codes)" shm-low
    apply_fix shm-low
    passes
}

@test "env-disables-rdma" {
    export NCCL_IB_DISABLE=1
    run -0 check
    equal "$(codes)" env-disables-rdma
    eval "$(finding env-disables-rdma command)"
    UCX_NET_DEVICES=rxe0:1 passes
}

@test "roce-no-address, and rdma-cm-missing" {
    undo ip address add 192.0.2.1/32 dev lab0
    ip -4 address flush dev lab0
    undo chmod 666 /dev/infiniband/rdma_cm
    modprobe -r rdma_ucm
    run -0 check --probe=full
    equal "$(codes) $(finding rdma-cm-missing severity)" 'roce-no-address note'
    apply_fix rdma-cm-missing
    run -0 check
    lacks "$output" rdma-cm-missing
}

@test "no false alarm: a port that min_ports does not need, a device not given, a renamed device" {
    second_adapter
    ip link set lab1 down
    fails_with port-down
    passes --min-ports=1
    fails_with port-down --min-ports=2
    ip link set lab1 up
    eventually grep -q ACTIVE /sys/class/infiniband/rxe1/ports/1/state
    rm /dev/infiniband/uverbs1
    passes
    fails_with device-node-missing --ports=rxe1
    undo rdma dev set rocep1s0 name rxe0
    rdma dev set rxe0 name rocep1s0
    passes
}

@test "config --suggest prints a line that this node passes, and a lesser one does not" {
    second_adapter
    as alice ib-preflight config --suggest >/etc/ib-preflight.conf
    equal "$(</etc/ib-preflight.conf)" 'nodes=lab min_ports=2 ports=rxe0:1,rxe1:1 min_rate=2.5'
    passes
    rdma link delete rxe1
    fails_with too-few-ports
}

@test "run raises as far as it may, and passes on arguments, stdin and the exit status" {
    run -7 limited 65536:$((1 << 30)) as alice ib-preflight run -- bash -c 'ulimit -l; cat; printf "<%s>" "$@"; exit 7' - 'a b' --mode '' <<<input
    equal "$output" $'1048576\ninput\n<a b><--mode><>'
    run -0 limited 65536 ib-preflight run bash -c 'ulimit -l'
    equal "$output" unlimited
}

@test "run works under mpirun" {
    run -0 limited 65536:unlimited as alice mpirun --oversubscribe -n 2 ib-preflight run -- bash -c 'ulimit -l' </dev/null
    equal "$(count "$output" '^unlimited$')" 2
}

@test "run refuses with 125, and tells how to go on" {
    run -125 limited 65536 as alice ib-preflight run -- echo ran
    has "$output" 'job refused' '[memlock-low]' --mode=off
    run -0 limited 65536 as alice ib-preflight run --mode off -- echo ran
    equal "$output" ran
}

@test "run leaves nothing behind, even after a hang that survives SIGKILL" {
    local look='ls /proc/$$/fd; env | grep -v ^_= | sort; exec ps -o comm= --ppid $$ -p $$' plain
    run -0 limited unlimited as alice bash -c "$look"
    plain=$output
    freeze_filesystem
    fault freeze create_cq 1
    run -0 --separate-stderr limited unlimited as alice ib-preflight run --timeout=2s -- bash -c "$look"
    has "$stderr" '[probe-timeout]'
    equal "$output" "$plain"
}

@test "colour is for terminals only" {
    run -0 env TERM=xterm script -qec ib-preflight /dev/null
    has "$output" $'\e[32mPASS'
    run -0 env TERM=xterm NO_COLOR=1 script -qec ib-preflight /dev/null
    lacks "$output" $'\e'
    run -0 env TERM=xterm ib-preflight
    lacks "$output" $'\e'
}

# add_port NUMBER ADDRESS: Soft-RoCE on the interface labNUMBER, which exists.
add_port() {
    undo ip link delete "lab$1"
    ip address add "$2" dev "lab$1"
    ip link set "lab$1" up
    undo rdma link delete "rxe$1"
    rdma link add "rxe$1" type rxe netdev "lab$1"
    chmod 666 /dev/infiniband/*
}

warns_of() {
    run -0 check "${@:2}"
    equal "$(codes)" "$1"
}

# What a peer on the ports' wire learns for 198.51.100.NUMBER.
mac_by_arp() {
    ip -n peer neigh flush all
    ip netns exec peer bash -c "echo >/dev/udp/198.51.100.$1/9"
    for _ in {1..50}; do
        ip -n peer neigh show "198.51.100.$1" | grep -om1 '..:..:..:..:..:..' && return
        sleep 0.1
    done
}

@test "two ports in one subnet answer for each other, until the printed commands have been run" {
    local n
    undo ip netns delete peer
    ip netns add peer
    undo ip link delete wire
    ip link add wire up type dummy
    ip link add lab9 link wire netns peer type macvlan mode bridge
    ip -n peer address add 198.51.100.9/24 dev lab9
    ip -n peer link set lab9 up
    for n in 1 2; do
        ip link add "lab$n" link wire type macvlan mode bridge
        add_port $n "198.51.100.$n/24"
        undo ip rule delete from "198.51.100.$n"
    done
    equal "$(mac_by_arp 1)" "$(mac_by_arp 2)"
    warns_of roce-shared-subnet
    local printed=$output

    sysctl -w net.ipv4.conf.lab{1,2}.{arp_ignore=1,arp_announce=2,rp_filter=1}
    equal "$(mac_by_arp 2)" ''
    warns_of roce-shared-subnet
    has "$(finding roce-shared-subnet cause)" 'source route'

    sysctl -w net.ipv4.conf.lab{1,2}.arp_{ignore,announce}=0
    output=$printed apply_fix roce-shared-subnet
    for n in 1 2; do equal "$(mac_by_arp $n)" "$(<"/sys/class/net/lab$n/address")"; done
    passes

    ip route add default via 198.51.100.9 dev lab2
    run -0 ib-preflight config --suggest
    has "$output" 'min_ports=2 ports=rxe0:1,rxe1:1' 'default route, and were left out: rxe2:1'
}

@test "a bond's rate is that of its working members, and a dead one is bond-degraded" {
    local n
    ip link add lab1 type bond mode balance-xor
    for n in 1 2; do
        undo ip link delete "member$n"
        ip link add "member$n" type veth peer name "switch$n"
        ip link set "switch$n" up
        ip link set "member$n" master lab1
    done
    add_port 1 198.51.100.1/24
    local flags=(--ignore-devices=rxe0 --min-rate=20)
    passes "${flags[@]}"
    ip link set member2 down
    fails_with rate-low,bond-degraded "${flags[@]}"
    apply_fix bond-degraded
    passes "${flags[@]}"
}
