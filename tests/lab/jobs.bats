#!/usr/bin/env bats
# whole_job, the mode fabric and requeue, on four guests, so it needs LAB_CLUSTER=yes.
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; `run` sets stderr
load guest/testing
load guest/cluster
load guest/jobs

setup_file() {
    everywhere write_file /etc/slurm/gres.conf 'Name=gpu File=/dev/tty[10-11]'
    everywhere mkdir -p /etc/slurm/plugstack.conf.d
    # Sixteen launches at once on two real cores must not look like a hung adapter.
    plugstack optional timeout=60s
    # A requeued job waits for cred_expire.
    start_slurm AuthInfo=cred_expire=20 GresTypes=gpu 'NodeName=DEFAULT RealMemory=800 Gres=gpu:2'
    everywhere restart_slurmd prlimit --memlock=65536
}

teardown_file() {
    plugstack
    everywhere rm /etc/slurm/gres.conf
}

setup() {
    cd /home/alice || return
    rm -f ran.* out.*
    : >/var/log/syslog
    undo everywhere mend
    undo eventually queue_is_empty
    undo scancel --user=alice
}

# strict.bats has the draining.
SAFE='mode=strict whole_job=fabric drain=no'

# bats test_tags=both-guests,long
@test "with a broken node, ten jobs, an array, a job of three nodes and its child all complete elsewhere" {
    site "$SAFE"
    break_node n1
    local own wide array i
    own=$(submit own --exclude=n2,n3 --comment='my own words')
    eventually is_requeued "$own"
    wide=$(submit wide -N3)
    submit child --dependency="afterok:$wide"
    array=$(submit array --array=0-5 -c2)
    for i in {0..9}; do submit "$i" -c2; done
    PATIENCE=300 eventually queue_is_empty

    # Each ran once, so no task of the array was requeued for another's sake.
    equal "$(cat ran.* | wc -l) $(compgen -G 'ran.*' | wc -l)" '19 19'
    lacks "$(scontrol show hostnames "$(cat ran.* | paste -sd,)")" n1
    equal "$(squeue -h -t all -n "own,wide,child,array,$(seq -s, 0 9)" -o %T | sort -u)" COMPLETED
    equal "$(shown "$own" ExcNodeList NodeList Comment)" 'n[1-3] n4 my own words | ib-preflight: device-denied on n1; requeue 1 of 2; excluded n1'
    equal "$(shown "$wide" ExcNodeList Comment)" 'n1 ib-preflight: device-denied on n1; requeue 1 of 2; excluded n1'
    has "$(<out.wide)" 'n1: job refused' 'the job was requeued (1 of 2), and will run again without n1'
    equal "$(squeue -rh -t all -j "$array" -O RestartCnt | sort -u | xargs)" '0 1'
}

# bats test_tags=both-guests,long
@test "a job is requeued for a link, also if it has only two nodes" {
    site "$SAFE"
    on n2 cut_cable 1
    local link pair
    link=$(submit link -N3)
    eventually is_requeued "$link"
    has "$(<out.link)" 'ib-preflight: n2: job refused: rxe1:1' '[link-unreachable]' 'try again with --exclude=n2,'
    has "$(logged)" "job=$link step=job user=alice mode=strict outcome=refused findings=link-unreachable node=n2 subjects=rxe1:1 would_refuse=link-unreachable"
    pair=$(submit two -N2)
    eventually is_requeued "$pair"
    equal "$(shown "$pair" Comment)" 'ib-preflight: link-unreachable on n[1-2]; requeue 1 of 2; excluded n[1-2]'
    has "$(logged)" 'findings=link-unreachable blamed=no node=n[1-2] '
    PATIENCE=200 eventually queue_is_empty
    equal "$(cat ran.link ran.two)" $'n[1,3-4]\nn[3-4]'
}

# Slurm takes minutes to start such a job again.
# bats test_tags=long
@test "a heterogeneous job is requeued for its second node" {
    site "$SAFE"
    break_node n2
    local mixed
    mixed=$(submit mixed -N1 --exclusive : -N1 --exclusive)
    PATIENCE=300 eventually queue_is_empty
    has "$(<out.mixed)" 'n2: job refused' '[device-denied]'
    equal "$(shown "$mixed+0" JobState ExcNodeList) $(shown "$mixed+1" JobState ExcNodeList)" 'COMPLETED n2 COMPLETED n2'
    equal "$(wc -l <ran.mixed)" 1
}

@test "a job that is at fault or may not be requeued fails once and says why" {
    site 'mode=strict drain=no fail=env-disables-rdma'
    break_node n1
    break_node n2
    local name
    local -A id why=(
        [forbidden]='it does not allow that (--no-requeue)' [demanded]='it demands n2 (--nodelist)'
        [own]='the fault is in its own settings')
    id[forbidden]=$(submit forbidden --no-requeue --exclude=n3,n4)
    id[demanded]=$(submit demanded --nodelist=n2,n3)
    id[own]=$(NCCL_IB_DISABLE=1 submit own --exclude=n1,n2)
    PATIENCE=200 eventually queue_is_empty
    for name in "${!why[@]}"; do
        has "$(<"out.$name")" 'job refused' "the job was not requeued, since ${why[$name]}"
        has "$(shown "${id[$name]}" JobState Comment)" 'FAILED ib-preflight: ' "; not requeued, since ${why[$name]}"
    done
    lacks "$(<out.own)" --exclude
    equal "$(compgen -G 'ran.*')" ''
}

@test "with its protections turned off, or with a typo, nothing is requeued and no step is taken" {
    site 'mode=strict whole_job=no requeue=0 drain=no'
    break_node n2
    local second first typo
    second=$(SCRIPT='srun -N1 -n1 printenv SLURM_STEP_ID' submit second -w n1,n2)
    first=$(submit first --exclude=n1,n3,n4)
    eventually queue_is_empty
    equal "$(shown "$second" JobState) $(<out.second)" 'COMPLETED 0'
    equal "$(shown "$first" JobState Restarts Comment)" 'FAILED 0 ib-preflight: device-denied on n2'

    # On a node that is not the job's first, neither a typo nor a lower mode refuses the job.
    site "$SAFE" 'nodes=n2 min_port=0' 'nodes=n3 mode=observe'
    break_node n3
    typo=$(submit typo -N4)
    eventually queue_is_empty
    equal "$(shown "$typo" JobState Restarts) $(<out.typo)" 'COMPLETED 0 '
}

# bats test_tags=long
@test "killed between any two of its steps it leaves no job held, and a user's own hold or scancel stands" {
    site "$SAFE"
    break_node n1
    with_hook scontrol '[[ "$*" != $(</run/lab/step) ]] || source /run/lab/action'
    local step job
    write_file /run/lab/action 'kill -9 $PPID; exit'
    for step in 'show job*' '*Comment=*' 'requeue*' '*Comment=*excluded*'; do
        write_file /run/lab/step "$step"
        job=$(submit killed --exclude=n3,n4)
        eventually grep -qs 'the job may not have been requeued' out.killed
        if [[ $step == *excluded* ]]; then
            eventually is_requeued "$job"
            (($(shown "$job" Priority) > 0))
            scancel "$job"
        fi
        eventually queue_is_empty
        rm out.killed
    done

    write_file /run/lab/step 'requeue*'
    write_file /run/lab/action '/usr/bin/scontrol.real hold "$3"'
    job=$(submit held)
    eventually is_requeued "$job"
    equal "$(shown "$job" Priority Reason ExcNodeList)" '0 JobHeldUser n1'

    write_file /run/lab/action 'scancel "$3"'
    job=$(submit cancelled)
    eventually grep -qs 'the job was not requeued, since it had been ended' out.cancelled
    eventually eval "[[ \$(shown $job JobState Restarts) == 'CANCELLED 0' ]]"
}

# bats test_tags=both-guests
@test "the job-wide step runs once, whatever the job asked for, and leaves the job alone" {
    site "$SAFE"
    echo 'for the script' >input
    local flags number=0
    export SCRIPT='echo "$(cat) $CUDA_VISIBLE_DEVICES $(ulimit -l) $(/usr/bin/env -i /usr/bin/srun --jobid=$SLURM_JOB_ID -N1 -n1 --overlap --input=none /usr/bin/printenv SLURM_STEP_ID)"'
    for flags in '--exclusive --ntasks-per-node=3 --mem=100M' '--gres=gpu:2 -n3 --export=NONE' '--ib-preflight=fabric -c2'; do
        # shellcheck disable=SC2086 # several flags
        SLURM_CPU_BIND=map_cpu:0 SLURM_NTASKS_PER_GPU='' SRUN_CPUS_PER_TASK=2 SLURM_EXIT_ERROR=9 SLURM_HET_SIZE=3 SLURM_MPI_TYPE=none \
            submit $((++number)) -N2 --input=input $flags
    done
    eventually queue_is_empty
    equal "$(cat out.{1,2,3})" $'for the script 0,1 unlimited 1\nfor the script 0,1 unlimited 1\nfor the script  unlimited 1'
}

# bats test_tags=both-guests
@test "fabric starts its own step in a job that asks for tasks by GPU" {
    SCRIPT='ib-preflight fabric' submit gpus -N2 --gpus=4 --ntasks-per-gpu=1
    eventually queue_is_empty
    has "$(<out.gpus)" '2 nodes: 2 pass'
}

# bats test_tags=both-guests,long
@test "srun tests an allocation of its own, or the nodes of a step for which it is asked" {
    site "$SAFE"
    run -0 as alice srun -N2 --exclusive bash -c 'echo $SLURM_STEP_ID $(cat)' <<<input
    equal "$output" $'0 input\n0 input'
    on n3 drop_large_frames 0
    mkfifo "$BATS_TEST_TMPDIR/keys"
    run -1 as alice script -qec 'srun -N4 --pty touch ran.pty' /dev/null <>"$BATS_TEST_TMPDIR/keys"
    has "$output" 'ib-preflight: n3: job refused' '[link-mtu]'
    run -1 as alice srun -N2 -w n1,n2 touch ran.het : -N2 -w n3,n4 touch ran.het </dev/null
    has "$output" 'ib-preflight: n3: job refused' '[link-mtu]'
    # A job that keeps off the bad rail is not refused for it, and the test itself is let through.
    run -0 as alice env NCCL_IB_HCA=rxe1 UCX_NET_DEVICES=rxe1:1 srun -N3 true </dev/null
    run -1 as alice srun -N3 --mpi=pmi2 ib-preflight fabric </dev/null
    has "$output" '3 nodes: 2 pass, 1 fail'
    eventually queue_is_empty

    site mode=fix
    run -1 as alice salloc -Q -N4 bash -ec '
        srun -w n1,n2 -N2 --ib-preflight=fabric echo sound
        srun -w n2,n3,n4 -N3 --ib-preflight=fabric touch ran.step' </dev/null
    has "$output" $'sound\nsound' 'ib-preflight: n3: job refused'
    run -1 as alice salloc -Q -N3 --ib-preflight=fabric srun touch ran.salloc </dev/null
    has "$output" 'ib-preflight: n3: job refused'
    equal "$(compgen -G 'ran.*')" ''
}

# bats test_tags=long
@test "observe only logs a bad link, fix warns of it, and a silent node stops no job" {
    site 'mode=observe whole_job=fabric requeue=2'
    on n3 drop_large_frames 0
    local job
    job=$(SCRIPT='ulimit -Sl; ulimit -Hl' submit observed -N3)
    eventually queue_is_empty
    equal "$(<out.observed)" $'64\n64'
    has "$(logged)" "job=$job step=job user=alice mode=observe outcome=observed findings=link-mtu node=n3 subjects=rxe0:1 would_refuse=link-mtu"
    lacks "$(logged | grep step=job)" memlock-low

    submit warned -N3 --ib-preflight=fix
    eventually queue_is_empty
    has "$(<out.warned)" 'ib-preflight: n3: warning: ' '[link-mtu]'

    site "$SAFE fabric_timeout=8s"
    undo on n3 mv /usr/bin/ib-preflight{.gone,}
    on n3 mv /usr/bin/ib-preflight{,.gone}
    submit silent -N3
    eventually queue_is_empty
    has "$(<out.silent)" 'warning: the job goes on without a full check of its nodes' '[peer-silent]'
    equal "$(cat ran.{observed,warned,silent} | wc -l)" 3
}

@test "the step that runs fabric is known by its command, and reports instead of being refused" {
    site mode=strict drain=no
    break_node n2
    run -1 as alice srun -N2 --mpi=pmi2 ib-preflight fabric
    has "$output" '2 nodes: 1 pass, 1 fail' '[device-denied] n2'
    mkdir -p bin
    ln -sf /bin/true bin/ib-preflight
    run -1 as alice env "PATH=$PWD/bin:$PATH" IB_PREFLIGHT_REQUEST='{}' srun -w n2 ib-preflight fabric
    has "$output" 'n2: job refused'
}
