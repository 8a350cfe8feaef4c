#!/usr/bin/env bats
# What `observe` logs, what `health --as-strict` says and what `strict` does must be the same.
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; `run` sets stderr
load guest/testing

setup_file() { start_slurm; }

setup() {
    start_clean
    plugstack optional
}

healthy() { :; }
denied() { close_device n1; }
no_device_node() { take_away /dev/infiniband/uverbs0; }
no_provider() { take_away /etc/libibverbs.d/rxe.driver; }
no_library() { take_away "$(realpath /usr/lib/x86_64-linux-gnu/libibverbs.so.1)"; }
no_uverbs() { cover /sys/class/infiniband_verbs; }
no_adapter() { cover /sys/class/infiniband; }
too_few_ports() { settings min_ports=2; }
too_slow() { settings min_rate=1000; }
ignored() { denied && settings ignore=device-denied; }
typo() { denied && settings min_port=1; }
hang() { settings timeout=3s && fault hang create_cq 1; }

port_down() {
    undo eventually grep -q ACTIVE /sys/class/infiniband/rxe0/ports/1/state
    undo ip link set lab0 up
    ip link set lab0 down
}

take_away() {
    undo on n1 mv /var/tmp/taken "$1"
    on n1 mv "$1" /var/tmp/taken
}

cover() {
    undo on n1 umount "$1"
    on n1 mount -t tmpfs tmpfs "$1"
}

# What the last launch logged.
would_refuse() { logged | sed -n '$s/.* would_refuse=\([^ ]*\).*/\1/p'; }

@test "for every live fault, observe, health --as-strict and strict agree, and observe changes no limit" {
    local expected fault
    while read -ru4 expected fault; do
        echo "$fault"
        $fault
        run -0 --separate-stderr limited 65536 as alice srun -w n1 --ib-preflight=observe bash -c 'ulimit -Sl; ulimit -Hl'
        equal "$output$stderr" $'64\n64'
        equal "$(would_refuse)" "$expected"

        run --separate-stderr on n1 ib-preflight health --as-strict --format=json
        equal "$(jq -r '[.findings[] | select(.severity == "failure").code] | join(",") | sub("^$"; "-")' <<<"$output")" "$expected"
        [[ $expected == - ]] || equal "$status" 1

        echo mode=strict drain=no >>/etc/ib-preflight.conf
        run limited 65536 as alice srun -w n1 true
        equal "$(would_refuse)" "$expected"
        if [[ $expected == - ]]; then equal "$status" 0; else has "$status $output" '1 ' 'job refused' "[$expected]"; fi
        teardown
        # shellcheck disable=SC2034 # teardown reads it
        undo_list=()
        start_clean
    done 4<<'TABLE'
- healthy
- ignored
- typo
device-denied denied
device-node-missing no_device_node
provider-missing no_provider
library-missing no_library
uverbs-missing no_uverbs
no-adapter no_adapter
port-down port_down
too-few-ports too_few_ports
rate-low too_slow
open-failed fault fail open_device 1
cq-failed fault fail create_cq 1
mr-failed fault fail reg_mr 1
qp-failed fault fail create_qp 1
probe-crashed fault crash create_cq 1
probe-timeout hang
TABLE
}

@test "observe tells a limit that strict would raise from one that it could not" {
    run -0 limited 65536 as alice srun -w n1 --ib-preflight=observe true
    has "$(logged)" 'findings=memlock-low memlock=64K origin=slurmd node=n1 subjects=memlock would_refuse=-'
    undo start_slurmd n1
    start_slurmd n1 setpriv --bounding-set=-sys_resource
    run -0 limited 65536 as alice srun -w n1 --ib-preflight=observe true
    equal "$(would_refuse)" memlock-low
    run -1 limited 65536 as alice srun -w n1 --ib-preflight=strict true
    has "$output" '[memlock-low]'
}

@test "fix logs what strict would refuse, though it says nothing of a node that may have no RDMA" {
    no_adapter
    run -0 as alice srun -w n1 true
    equal "$output" ''
    has "$(logged)" 'mode=fix outcome=started' 'node=n1 subjects=node would_refuse=no-adapter'
}

@test "fix tells a job that its node's only RoCE port is down" {
    port_down
    run -0 as alice srun -w n1 true
    has "$output" 'n1: warning: rxe0:1 is DOWN' '[port-down]'
}
