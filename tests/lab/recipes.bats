#!/usr/bin/env bats
# The manual's recipes that take several nodes, so it needs LAB_CLUSTER=yes.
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
    undo undrain "$1"
    scontrol update nodename="$1" state=drain reason=repair
}

@test "the three commands for trying it pass as a user, with no plugin" {
    plugstack
    run -0 as alice srun ib-preflight
    has "$output" 'PASS, 2 usable ports'
    run -0 as alice srun -N4 --mpi=pmi2 ib-preflight fabric
    has "$output" '4 nodes: 4 pass, 0 fail, 0 unknown' 'tested rxe0:1 on 4 nodes' 'tested rxe1:1 on 4 nodes'
    run -0 as alice srun -N4 --mpi=pmi2 ib-preflight fabric --bandwidth
    has "$output" '4 nodes: 4 pass' median
    as alice srun -w n3 ib-preflight capture >n3.json
    run -0 as alice ib-preflight check --from n3.json
    has "$output" 'n3: PASS, 2 usable ports'
}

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
