#!/usr/bin/env bats
# The recipes of docs/fleet.md that take several nodes, so it needs LAB_CLUSTER=yes.
# shellcheck disable=SC2154 # `run` sets stderr
load guest/testing
load guest/cluster

setup_file() { start_slurm; }

setup() {
    cd /home/alice || return
    undo plugstack
    undo everywhere mend
    plugstack optional
}

drain() {
    undo scontrol update nodename="$1" state=resume
    scontrol update nodename="$1" state=drain reason=repair
}

state_is() { [[ $(sinfo -h -n "$1" -o %t) == "$2" ]]; }

@test "the sweep of idle nodes waits for none that is drained or busy, and finds another MTU" {
    drain n3
    undo scancel --user=bob
    as bob salloc -Q --no-shell --exclusive -w n2
    undo on n4 ip link set rail1 mtu 4200
    on n4 ip link set rail1 mtu 1500

    local idle
    idle=$(sinfo -h -p all -o '%t %N' | sed -n 's/^idle //p')
    equal "$idle" 'n[1,4]'
    as alice srun -p all -w "$idle" --immediate=30 -l --kill-on-bad-exit=0 --wait=0 --ib-preflight=fix \
        ib-preflight --format=json >sweep.txt 2>&1
    run -0 ib-preflight summary --expect="$idle" <sweep.txt
    has "$output" '2 nodes: 2 pass' 'differs in MTU (1500+4200, not 4200): n4'
}

@test "a repaired node is tried in a reservation, where no job reaches it" {
    drain n3
    run -0 on n3 ib-preflight health --probe=full --forget --format=json
    equal "$(jq -r '.probe, .adapters[1].guid' <<<"$output")" "full
$(on n3 cat /sys/class/infiniband/rxe1/node_guid)"

    undo scontrol delete reservation=accept
    scontrol create reservation reservationname=accept nodes='n[1-3]' users=root starttime=now duration=infinite flags=maint
    scontrol update nodename=n3 state=resume
    eventually state_is n3 maint
    run ! as alice srun -w n3 --immediate=1 true

    # The emulator's speed can halve from one second to the next, so a run may have to be repeated.
    accept_says() {
        run "-$1" timeout 90 srun --reservation=accept -N3 --mpi=pmi2 ib-preflight fabric --bandwidth --fail=link-lossy,link-slow &&
            has "$output" "${@:2}"
    }
    on n3 slow_down 1
    PATIENCE=120 eventually accept_says 1 'failure [link-slow] n3'
    everywhere mend
    PATIENCE=120 eventually accept_says 0 '3 nodes: 3 pass' 'tested rxe1:1 on 3 nodes: median'

    scontrol delete reservation=accept
    as alice srun -w n3 true
}

@test "the nodes' syslog files say what strict would have refused, and count a job once" {
    local node
    everywhere truncate -s 0 /var/log/syslog
    everywhere write_file /etc/ib-preflight.conf mode=observe
    for node in n3 n4; do on $node chmod 600 /dev/infiniband/uverbs{0,1}; done
    as alice salloc -Q -N4 sh -c 'srun true && srun true'
    as bob srun -w n3 true
    as bob srun -w n4 --ib-preflight=off true

    for node in "${NODES[@]}"; do on "$node" cat /var/log/syslog | sed "s/^/$node: /"; done >logs.txt
    cat logs.txt
    run -1 ib-preflight summary logs.txt
    has "$output" 'strict would have refused 2 jobs of 2 users' 'device-denied  2     2      n[3-4]' \
        'not checked: 1 job of 1 user, on n4'
}
