#!/usr/bin/env bats
# A larger site: 33 nodes that have no slurm.conf of their own, and jobs in memory cgroups.
# n2 has its own devices. All the others share those of n1.
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; `run` sets stderr
# bats file_tags=long
load guest/testing
load guest/mpi

SHIPPED=/etc/slurm-controller
COUNT=33

all_are_idle() { [[ $(sinfo -h -o '%t %D' 2>&1) == "idle $COUNT" ]]; }

controller_listens() { (: </dev/tcp/127.0.0.1/6817) 2>/dev/null; }

setup_file() {
    start_slurm
    stop_slurm
    mkdir $SHIPPED
    mv /etc/slurm/{slurm,cgroup,plugstack}.conf $SHIPPED
    cp -r $SHIPPED /run/lab/slurm-as-it-was
    sed -i '/^NodeName=\|^PartitionName=\|^TaskPlugin=\|^SelectTypeParameters=/d' $SHIPPED/slurm.conf
    printf '%s\n' SlurmctldParameters=enable_configless TaskPlugin=task/cgroup SelectTypeParameters=CR_CPU_Memory \
        "NodeName=n[1-$COUNT] NodeHostname=lab NodeAddr=127.0.0.1 Port=[17001-$((17000 + COUNT))] CPUs=8 RealMemory=1000" \
        'PartitionName=all Nodes=ALL Default=YES State=UP' >>$SHIPPED/slurm.conf
    printf '%s\n' ConstrainRAMSpace=yes MinRAMSpace=1 >>$SHIPPED/cgroup.conf
    detached slurmctld -c -f $SHIPPED/slurm.conf
    eventually controller_listens
    local n
    for n in $(seq $COUNT); do
        detached on "n$((n == 2 ? 2 : 1))" prlimit --memlock=65536 /usr/sbin/slurmd -N "n$n" --conf-server 127.0.0.1
    done
    eventually all_are_idle
}

teardown_file() {
    stop_slurm
    rm -rf $SHIPPED /run/slurm/conf
    mv /run/lab/slurm-as-it-was/* /etc/slurm
}

setup() {
    start_clean
    # 33 emulated probes share two processors.
    plugstack optional timeout=80s
}

submit() { limited 65536 as alice "$@"; }

# ship LINE: as the whole of plugstack.conf.
ship() {
    echo "$1" >$SHIPPED/plugstack.conf
    scontrol reconfigure
    eventually all_have "$1"
}

all_have() { [[ $(cat /var/spool/slurmd/*/conf-cache/plugstack.conf | grep -cxF "$1") == "$COUNT" ]]; }

# fabric_on_all STATUS MPI EXPECTED: the verdict, who passes, who is excluded, and the nodes of the rail.
fabric_on_all() {
    PATIENCE=300 run "-$1" --separate-stderr submit srun -N$COUNT --mpi="$2" ib-preflight fabric --format=json --timeout=80s --fabric-timeout=200s
    equal "$(jq -r '"\(.verdict) \(.nodes.pass) exclude=\(.exclude) \(.rails[].nodes)"' <<<"$output")" "$3"
}

# Each node has queues of its own, although they are all on one adapter.
fabric_works_under() {
    local before
    before=$(packets_sent)
    fabric_on_all 0 "$1" "pass n[1-$COUNT] exclude= n[1-$COUNT]"
    (($(packets_sent) - before >= 60 * COUNT))
    close_device n2
    fabric_on_all 1 "$1" "fail n[1,3-$COUNT] exclude=n2 n[1,3-$COUNT]"
    eventually all_are_idle
}

@test "the shipped include finds each node's link, and the plugin and health obey the node's one file" {
    run -0 submit srun -w n1,n2 bash -c 'ulimit -l'
    equal "$output" $'unlimited\nunlimited'
    settings mode=strict drain=no 'nodes=n2 min_ports=2'
    run -137 submit srun -w n1,n2 sleep infinity
    equal "$(count "$output" 'job refused')" 1
    has "$output" 'n2: job refused' '[too-few-ports]'
    run -0 on n1 ib-preflight health
    run -1 on n2 ib-preflight health
    has "$output" '[too-few-ports]'
}

@test "a healthy heterogeneous step is corrected and checked in every component, and nothing is said" {
    run -0 submit env IB_PREFLIGHT=strict srun -Q -w n1 -n2 bash -c 'ulimit -l' : -w n2 bash -c 'ulimit -l'
    equal "$output" $'unlimited\nunlimited\nunlimited'
    equal "$(count "$(logged)" 'mode=strict outcome=started')" 2
}

@test "the full probe fits into a job of 8 MiB" {
    settings mode=strict probe=full
    run -0 submit srun -w n1 --mem=8M sh -c 'cat "/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/../memory.max"'
    equal "$output" $((8 << 20))
    has "$(logged)" 'mode=strict outcome=started findings=memlock-raised '
}

# at_a_terminal SRUN-FLAG...: on whose keyboard nothing is typed.
at_a_terminal() {
    [[ -p keyboard ]] || mkfifo keyboard
    submit script -qec "srun $* --ib-preflight=strict --pty sleep infinity" /dev/null <>keyboard
}

@test "--pty shows a refusal once, though only the first task of the first node has the terminal" {
    close_device n2
    run -1 at_a_terminal -w n2 -n8
    equal "$(count "$output" 'n2: job refused')" 1
    run -137 at_a_terminal -w n1,n2 -n4
    equal "$(count "$output" 'n2: job refused')" 1
    has "$output" '[device-denied]' 'to go on: try again with --exclude=n2'
}

ONE_LINE='^ib-preflight: n[0-9]*: job refused: .*\[device-denied\]; cause: .*; fix (administrator): .*; to go on: .*=fix$'

@test "one node of 33 refuses: its message is one line, and the step ends everywhere" {
    close_device n2
    run -137 submit srun -N$COUNT --ib-preflight=strict sleep infinity
    equal "$(count "$output" "$ONE_LINE")" 1
    equal "$(grep -v '^srun: \|^slurmstepd' <<<"$output" | cut -d: -f2)" ' n2'
    eventually all_are_idle
}

@test "all 33 refuse: no message is more than one line, and no node is drained" {
    close_device n1
    close_device n2
    run ! submit srun -N$COUNT --ib-preflight=strict sleep infinity
    # The first refusal can end the step before a slow node has spoken, or after all have left.
    [[ $status == 137 || $status == 1 ]]
    local messages
    messages=$(grep -v '^srun: \|^slurmstepd' <<<"$output")
    equal "$(count "$messages" "$ONE_LINE")" "$(cut -d: -f2 <<<"$messages" | sort -u | wc -l)"
    run -1 grep -v "$ONE_LINE" <<<"$messages"
    eventually all_are_idle
}

@test "settings on the shipped line reach the plugin, and health by the manual's recipe" {
    plugstack
    ship 'optional /usr/lib/x86_64-linux-gnu/slurm-wlm/ib_preflight.so mode=strict min_ports=2 drain=no'
    run -1 submit srun -w n2 true
    has "$output" 'n2: job refused' '[too-few-ports]'
    run -0 on n2 ib-preflight health
    sed -n 's/^optional .*ib_preflight\.so//p' /run/slurm/conf/plugstack.conf >/etc/ib-preflight.conf
    run -1 on n2 ib-preflight health
    has "$output" '[too-few-ports]'
}

@test "fabric on 33 nodes under pmi2 passes them all, and then excludes the one that is broken" {
    fabric_works_under pmi2
}

@test "fabric on 33 nodes under PMIx passes them all, and then excludes the one that is broken" {
    fabric_works_under pmix
}
