#!/usr/bin/env bats
# `ib-preflight fabric` on four guests, so it needs LAB_CLUSTER=yes. No plugin is loaded.
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; `run` sets stderr
load guest/testing
load guest/cluster

setup_file() { start_slurm; }

setup() { cd /home/alice || return; }

FABRIC=(ib-preflight fabric --format=json)

# fabric STATUS [FLAG...]: on all four nodes.
fabric() { launch "$1" srun -N4 --mpi=pmi2 "${FABRIC[@]}" "${@:2}"; }

# launch STATUS COMMAND...: as alice. The whole job must print one report, and nothing else.
launch() {
    run --separate-stderr as alice "${@:2}"
    one_report "$1"
}

# one_report STATUS
one_report() { equal "status $status, reports $(jq -s length <<<"$output")" "status $1, reports 1"; }

# inflict NODE|everywhere FAULT...: until the test ends, or calls `mend_all`.
inflict() {
    [[ ${undo_list[*]} == *mend_all* ]] || undo mend_all
    if [[ $1 == everywhere ]]; then "$@"; else on "$@"; fi
}

mend_all() { everywhere mend; }

# reported EXCLUDED [FINDING...]: these and no others, each as "CODE NODES SUBJECT".
reported() {
    equal "$(jq -r '"exclude=" + .exclude, (.findings[] | select(.severity != "note") |
        if .subjects == [] then "\(.code) \(.nodes)" else "\(.code) " + (.subjects[] | "\(.nodes) \(.subject)") end)' <<<"$output")" \
        "$(printf '%s\n' "exclude=$1" "${@:2}")"
}

# passed NODES
passed() {
    equal "$(jq -r '"\(.verdict) \(.nodes.pass) \(.findings | map(.code))"' <<<"$output")" "pass $1 []"
}

excluded() { jq -r .exclude <<<"$output"; }

# blamed_at NODE RAIL DIRECTION FAULT STATUS CODE [FLAG...]
blamed_at() {
    echo "$*"
    inflict "$1" "$4" "$2" "$3"
    fabric "$5" "${@:7}"
    # A warning excludes no node.
    reported "$( (($5 == 0)) || echo "$1")" "$6 $1 rxe$2:1"
    has "$(finding "$6" message)" "rxe$2" "MAC 52:54:00:00:0$(($2 + 1)):0${1#n}"
    mend_all
}

# with_rank MPI RANK SCRIPT: that rank runs SCRIPT, with the command as its arguments, and the step fails.
with_rank() {
    run ! --separate-stderr as alice srun -N4 --mpi="$1" \
        bash -c "((SLURM_PROCID == $2)) || exec \"\$@\"; $3" - "${FABRIC[@]}" --fabric-timeout=12s
}

nothing_is_left() {
    PATIENCE=20 eventually everywhere bash -c '! pgrep -a -u alice'
    eventually nodes_are_idle
}

needs() { command -v "$1" >/dev/null || skip "this guest has no $1"; }

# bats test_tags=both-guests
@test "a healthy cluster passes, and every node sent and received on both rails" {
    local node i before after
    local -A counted
    for node in "${NODES[@]}"; do counted[$node]=$(on "$node" packets {0,1}); done
    fabric 0
    passed 'n[1-4]'
    equal "$stderr" ''
    for node in "${NODES[@]}"; do
        mapfile -t before <<<"${counted[$node]}"
        mapfile -t after < <(on "$node" packets {0,1})
        echo "$node: ${before[*]} before, ${after[*]} after"
        # Far more than a node's check of itself would send.
        for i in 0 1 2 3; do ((after[i] - before[i] >= 60)); done
    done
    nothing_is_left
}

# bats test_tags=both-guests,long
@test "srun --mpi=pmix" {
    launch 0 srun -N4 --mpi=pmix "${FABRIC[@]}"
    passed 'n[1-4]'
    inflict n3 drop_roce 1
    launch 1 srun -N4 --mpi=pmix "${FABRIC[@]}"
    reported n3 'link-unreachable n3 rxe1:1'
    nothing_is_left
}

@test "Open MPI's mpirun, with two ranks a node" {
    needs mpirun.openmpi
    launch 0 salloc -Q -N4 --ntasks-per-node=2 mpirun.openmpi "${FABRIC[@]}"
    passed 'n[1-4]'
    inflict n3 drop_roce 1
    launch 1 salloc -Q -N4 mpirun.openmpi "${FABRIC[@]}"
    reported n3 'link-unreachable n3 rxe1:1'
}

@test "MPICH's mpiexec, with two ranks a node" {
    needs mpiexec.mpich
    launch 0 salloc -Q -N4 --ntasks-per-node=2 mpiexec.mpich "${FABRIC[@]}"
    passed 'n[1-4]'
    inflict n3 drop_roce 1
    launch 1 salloc -Q -N4 mpiexec.mpich "${FABRIC[@]}"
    reported n3 'link-unreachable n3 rxe1:1'
}

# bats test_tags=both-guests,long
@test "inside salloc or sbatch it starts its own step, on all of the job's nodes" {
    launch 0 salloc -Q -N4 -n7 "${FABRIC[@]}"
    passed 'n[1-4]'
    inflict n4 drop_roce 0
    as alice sbatch -Q -N3 -w 'n[2-4]' -o report.json -e errors.txt --wrap "${FABRIC[*]}; echo \$? >status"
    eventually test -s status
    equal "$(<status)" 1
    output=$(<report.json)
    reported n4 'link-unreachable n4 rxe0:1'
}

@test "outside a job it shows how to start it" {
    run -2 as alice ib-preflight fabric
    has "$output" 'srun' '--mpi=pmi2'
}

@test "the command is not linked to libpmix, and says so if it cannot load it" {
    lacks "$(ldd /usr/bin/ib-preflight)" pmix
    as alice mkdir -p broken
    as alice touch broken/libpmix.so.2
    run -3 as alice srun -N2 --mpi=pmix env LD_LIBRARY_PATH=/home/alice/broken ib-preflight fabric
    has "$output" libpmix.so.2 --mpi=pmi2
}

@test "a libpmix that never returns cannot outlast the deadline" {
    everywhere install -d /run/lab/stuck
    everywhere mkfifo /run/lab/stuck/libpmix.so.2
    run -3 as alice srun -N2 --mpi=pmix env LD_LIBRARY_PATH=/run/lab/stuck ib-preflight fabric --fabric-timeout=3s
    has "$output" 'did not answer in time'
    nothing_is_left
}

@test "one node, two nodes, and several ranks a node in any order" {
    launch 0 srun -w n2 -n2 --mpi=pmi2 "${FABRIC[@]}"
    passed n2
    launch 0 srun -w n2,n4 --mpi=pmi2 "${FABRIC[@]}"
    passed 'n[2,4]'
    launch 0 srun -N4 -n7 --distribution=cyclic --mpi=pmi2 "${FABRIC[@]}"
    passed 'n[1-4]'
    launch 0 srun -N3 -w 'n[1-3]' -n7 --mpi=pmix "${FABRIC[@]}"
    passed 'n[1-3]'
}

@test "a dead cable" {
    # So that no node remembers its neighbours.
    mend_all
    blamed_at n3 1 both cut_cable 1 link-unreachable
    has "$(finding link-unreachable cause)" ARP
}

@test "dropped RoCE, into rank 0's node" { blamed_at n1 0 in drop_roce 1 link-unreachable; }

@test "a path MTU that is too small, out of a node" { blamed_at n2 0 out drop_large_frames 1 link-mtu; }

@test "a link that loses a fifth of its packets" { blamed_at n1 0 in lose_a_fifth 0 link-lossy; }

@test "a slow link" { blamed_at n2 0 out slow_down 0 link-slow --bandwidth; }

# bats test_tags=long
@test "each of these faults in each direction, on rank 0's node and on others" {
    local place fault
    for place in 'n3 1 both' 'n1 0 in' 'n2 0 out'; do
        for fault in {cut_cable,drop_roce}' 1 link-unreachable' 'drop_large_frames 1 link-mtu' 'lose_a_fifth 0 link-lossy' \
            'slow_down 0 link-slow --bandwidth'; do
            # shellcheck disable=SC2086 # several arguments
            blamed_at $place $fault
        done
    done
}

# bats test_tags=long
@test "a slow link is not taken for a lossy one" {
    inflict n3 slow_down 1
    fabric 0
    passed 'n[1-4]'
}

# bats test_tags=long
@test "two broken nodes at once, on different rails or on the same" {
    inflict n1 cut_cable 0
    inflict n4 drop_large_frames 1
    fabric 1
    reported 'n[1,4]' 'link-mtu n4 rxe1:1' 'link-unreachable n1 rxe0:1'
    mend_all
    inflict n2 cut_cable 1
    inflict n3 drop_roce 1
    fabric 1
    reported 'n[2-3]' 'link-unreachable n[2-3] rxe1:1'
}

@test "with two nodes the finding names the pair, and excludes neither" {
    inflict n2 drop_roce 0
    launch 1 srun -w n2,n3 --mpi=pmi2 "${FABRIC[@]}"
    reported '' 'link-unreachable n[2-3] rxe0:1'
}

@test "a rail that is dead everywhere blames no node, and fails only if it was needed" {
    inflict everywhere drop_roce 1
    fabric 0
    equal "$(codes) $(finding fabric-split severity) $(excluded)" 'fabric-split warning '
    has "$(finding fabric-split message)" rxe1
    fabric 1 --min-ports=2
    equal "$(codes) $(finding fabric-split severity) $(excluded)" 'fabric-split failure '
}

# bats test_tags=long
@test "a rail that is split in two blames no node, and names the groups" {
    inflict n3 cut_off_from 0 n1 n2
    inflict n4 cut_off_from 0 n1 n2
    fabric 0
    equal "$(codes) $(excluded)" 'fabric-split '
    has "$(finding fabric-split message)" rxe0 'n[1-2]' 'n[3-4]'
}

@test "a node that lost its first adapter keeps its second on the right rail" {
    inflict n2 remove_adapter 0
    # Both come back, so that they are in their usual order.
    undo on n2 remove_adapter 1
    local before
    before=$(on n2 packets 1 | tail -n1)
    fabric 0
    equal "$(codes) $(finding ports-differ nodes) $(excluded)" 'ports-differ n2 '
    (($(on n2 packets 1 | tail -n1) - before >= 60))
}

@test "a node with a local fault gets that finding only" {
    inflict n3 chmod 600 /dev/infiniband/uverbs0 /dev/infiniband/uverbs1
    fabric 1
    equal "$(codes) $(finding device-denied nodes) $(excluded)" 'device-denied n3 n3'
}

@test "a forced GID index that is wrong on one node is named" {
    inflict n3 move_gid 1
    fabric 0
    passed 'n[1-4]'
    NCCL_IB_GID_INDEX=1 fabric 1
    equal "$(finding link-unreachable nodes) $(excluded)" 'n3 n3'
    has "$(finding link-unreachable message)" NCCL_IB_GID_INDEX=1 rxe1
}

# bats test_tags=both-guests,long
@test "a rank that never starts is named" {
    with_rank pmi2 2 'exit 0'
    one_report 3
    equal "$(codes) $(finding peer-silent nodes)" 'peer-silent n3'
    nothing_is_left
}

# bats test_tags=long
@test "a rank that never starts ends a run under PMIx too" {
    with_rank pmix 2 'exit 0'
    if [[ $output ]]; then
        one_report 3
        equal "$(codes)" peer-silent
    else
        # Slurm cancels the step at once if it finds that node's slurmstepd already gone.
        equal "$status" 137
        has "$stderr" mpi/pmix CANCELLED
    fi
    nothing_is_left
}

# bats test_tags=long
@test "a rank that is stuck before it starts is named, and ended" {
    with_rank pmi2 1 'exec sleep infinity'
    has "$stderr" 'task 1: '
    lacks "$stderr" 'forcing job termination'
    equal "$(codes) $(finding peer-silent nodes)" 'peer-silent n2'
    nothing_is_left
}

@test "if rank 0 dies on the way, another rank names it" {
    # Its ninth request comes after the first barrier.
    with_rank pmi2 0 'strace -o /dev/null -e inject=sendto:signal=KILL:when=9 "$@"; exit 0'
    one_report 3
    equal "$(codes) $(finding peer-silent nodes)" 'peer-silent n1'
    nothing_is_left
}

@test "a driver that hangs during the traffic is named, and no other node" {
    # A node's check of itself makes only one queue pair in a process.
    inflict n2 break_driver hang create_qp 3
    fabric 3 --fabric-timeout=20s
    equal "$(codes) $(finding peer-silent nodes)" 'peer-silent n2'
    nothing_is_left
}

@test "a timeout that is too short for a bad link blames no node" {
    inflict n3 cut_cable 1
    everywhere ip neighbour flush dev rail1
    # srun exits 137 if a rank is late and has to be killed. If that is rank 0, two ranks may report.
    run --separate-stderr as alice srun -N4 --mpi=pmi2 "${FABRIC[@]}" --fabric-timeout=5s
    equal "$(jq -r '"\(.verdict) \(.findings | map(.code) | unique) exclude=\(.exclude)"' <<<"$output" | uniq)" 'unknown ["peer-silent"] exclude='
    nothing_is_left
}

# bats test_tags=long
@test "fifty healthy runs on busy CPUs give no finding" {
    inflict everywhere keep_cpu_busy
    PATIENCE=1500 run -0 as alice salloc -Q -N4 bash -c 'for _ in {1..50}; do srun --mpi=pmi2 "$@" || exit; done' - "${FABRIC[@]}"
    equal "$(jq -r '"\(.nodes.pass) \(.findings)"' <<<"$output" | uniq -c | xargs)" '50 n[1-4] []'
}
