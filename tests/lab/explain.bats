#!/usr/bin/env bats
# `explain` on what real UCX, Open MPI and libfabric print for live faults.
# shellcheck disable=SC2016,SC2154 # commands expand their own variables; `run` sets output
load guest/testing
load guest/mpi

setup() { start_clean; }

# Each of these takes VARIABLE=VALUE..., and prints a library's log.
as_job() { limited "${MEMLOCK:-unlimited}" as alice env "${MPI_ENVIRONMENT[@]}" "$@" </dev/null 2>&1; }
ucx() { as_job "$@" ucx_info -e -u t -P inter; }
mpi() { as_job "$@" mpirun --oversubscribe --tag-output -n 2 /usr/lib/lab/allreduce one; }
openib() { mpi OMPI_MCA_pml=ob1 OMPI_MCA_btl=openib,self "$@"; }
libfabric() { as_job FI_LOG_LEVEL=warn "$@" fi_info -p verbs; }

# The server would wait for ever for a client that has failed.
ping_pong() {
    as_job FI_LOG_LEVEL=warn bash -c 'set -- fi_pingpong -p verbs -e msg -I 1 -S 65536
        "$@" & until ss -Hltn sport 47592 | grep -q .; do sleep 0.1; done; "$@" 127.0.0.1; kill $!'
}

# UCX tries for ever to register its memory, so the job ends when nobody reads its output.
first_lines() { "$@" | head -n 20; }

# explained EXPECTED COMMAND...: EXPECTED has each cause as "code@nodes", or is empty. Where the log
# cannot tell, the code is "?".
explained() {
    "${@:2}" >job.log || true
    cat job.log
    run ib-preflight explain --format=json job.log
    equal "$(jq -r '[.causes[] | "\(if .candidates == [] then .code else "?" end)@\(.nodes)"] | join(" ")' <<<"$output")" "$1"
}

# undecided CODE@NODES COMMAND...: the answer makes no guess, and CODE is among its candidates.
undecided() {
    explained "?@${1#*@}" "${@:2}"
    has "$(jq -r '.causes[0].candidates | join(" ")' <<<"$output")" "${1%@*}"
}

take_away() {
    undo mv /var/tmp/taken "$1"
    mv "$1" /var/tmp/taken
}

@test "healthy jobs have no cause, however much they print" {
    explained '' mpi UCX_LOG_LEVEL=debug
    has "$(<job.log)" 'is right'
    explained '' libfabric FI_LOG_LEVEL=info
    has "$(<job.log)" 'provider: verbs'
}

# bats test_tags=long
@test "a rank that crashes is no fault of RDMA" {
    explained '' as_job mpirun --oversubscribe -n 2 bash -c 'sh -c "kill -SEGV \$\$"; exit 0'
    has "$(jq -r '.remarks[0].message' <<<"$output")" crashed
}

@test "a low limit on locked memory" {
    MEMLOCK=65536 explained memlock-low@lab first_lines ucx
    MEMLOCK=0 explained memlock-low@lab first_lines ucx
    MEMLOCK=65536 explained memlock-low@ ping_pong
}

@test "a device node that is closed or missing" {
    undo chmod 666 /dev/infiniband/uverbs0
    chmod 600 /dev/infiniband/uverbs0
    undecided device-denied@lab ucx
    undecided device-denied@ libfabric
    take_away /dev/infiniband/uverbs0
    undecided device-node-missing@lab ucx
}

@test "a missing provider" {
    take_away /etc/libibverbs.d/rxe.driver
    undecided provider-missing@lab ucx
    explained provider-missing@lab ucx IBV_SHOW_WARNINGS=1
}

@test "a port that is down" {
    undo eventually grep -q ACTIVE /sys/class/infiniband/rxe0/ports/1/state
    undo ip link set lab0 up
    ip link set lab0 down
    eventually grep -q DOWN /sys/class/infiniband/rxe0/ports/1/state
    explained port-down@lab openib
    undecided port-down@lab mpi
    undecided port-down@ libfabric
}

@test "a cgroup that allows no objects" {
    undo rmdir /sys/fs/cgroup/lab
    mkdir /sys/fs/cgroup/lab
    echo 'rxe0 hca_object=0' >/sys/fs/cgroup/lab/rdma.max
    in_cgroup() (echo $BASHPID >/sys/fs/cgroup/lab/cgroup.procs && "$@")
    explained cgroup-limit@lab in_cgroup ucx
}

@test "a driver that refuses a completion queue gives one cause" {
    fault fail create_cq 1
    undecided cq-failed@lab ucx
}

@test "the job's own settings" {
    explained env-no-such-device@lab ucx UCX_NET_DEVICES=mlx5_0:1
    explained env-disables-rdma@lab ucx UCX_TLS=dc,self
    explained env-no-such-interface@lab mpi OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=eth9
    undecided env-disables-rdma@ as_job FI_PROVIDER=efa fi_info
}

# bats test_tags=long
@test "a full /dev/shm, and too few files" {
    explained nofile-low@lab ucx prlimit --nofile=7
    undo umount /dev/shm
    mount -t tmpfs -o size=64k tmpfs /dev/shm
    explained shm-low@lab ucx UCX_TLS=posix,rc_verbs,ud_verbs
    explained shm-low@lab mpi OMPI_MCA_pml=ob1 OMPI_MCA_btl=vader,self
}

@test "our own refusal, as mpirun passes it on" {
    MEMLOCK=65536 explained memlock-low@lab as_job mpirun --oversubscribe --tag-output -n 2 ib-preflight run -- true
}
