#!/usr/bin/env bats
# What `strict` does with no other setting, on four guests, so it needs LAB_CLUSTER=yes.
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; `run` sets stderr
load guest/testing
load guest/cluster
load guest/jobs

setup_file() {
    everywhere mkdir -p /etc/slurm/plugstack.conf.d
    plugstack optional
    # A requeued job waits for cred_expire.
    start_slurm AuthInfo=cred_expire=15 'NodeName=DEFAULT RealMemory=800'
    scontrol create PartitionName=first Nodes=n1
    scontrol create PartitionName=last Nodes=n4
    everywhere restart_slurmd unshare --time --boottime 600 --fork
}

teardown_file() { plugstack; }

setup() {
    cd /home/alice || return
    rm -f ran.* out.*
    everywhere eval ': >/var/log/syslog; rm -f /run/ib-preflight.lock'
    undo resume_all
    undo everywhere mend
    undo eventually queue_is_empty
    undo scancel --user=alice
}

resume_all() { undrain 'n[1-4]'; }
drained() { sinfo -h -p all -N -t drain -o '%N %E' | cut -d: -f1,2; }
ends() { squeue -rh -t all -n "$1" -o %T | sort | uniq -c | xargs; }
hook_said() { on "$1" grep -q "exit-hook: $1 $2" /var/log/syslog; }
looks() { on "$1" grep -c exit-hook: /var/log/syslog; }
is_waiting() { [[ $(shown "$1" Comment) == *'; waiting for a repair, since'* ]]; }

# Launches that come together on two real cores must not look like a hung adapter.
PATIENT=timeout=12s

# bats test_tags=both-guests,long
@test "a user's strict loses no task of an array, starts no script on a broken second node, and drains nothing" {
    site $PATIENT
    break_node n2
    local pair range either
    pair=$(submit pair -N2 -c4 --ib-preflight=strict)
    submit child --dependency="afterok:$pair" --exclude=n2
    submit array --array=1-6 -c4 --ib-preflight=strict
    PATIENCE=300 eventually queue_is_empty
    equal "$(ends pair,child,array)" '8 COMPLETED'
    lacks "$(scontrol show hostnames "$(cat ran.* | paste -sd,)")" n2
    has "$(<out.pair)" 'n2: job refused' 'the job was requeued (1 of 2), and will run again without n2'
    equal "$(shown "$pair" Comment)" 'ib-preflight: device-denied on n2; requeue 1 of 2; excluded n2'
    equal "$(drained) $(looks n2)" ' 0'

    # Its least size counts, and so do all of its partitions.
    on n2 mend
    break_node n1
    range=$(submit range -N3-4 --ib-preflight=strict)
    eventually is_requeued "$range"
    either=$(submit either -p first,last --ib-preflight=strict)
    PATIENCE=200 eventually queue_is_empty
    equal "$(shown "$range" JobState NodeList) $(shown "$either" JobState NodeList Restarts)" 'COMPLETED n[2-4] COMPLETED n4 1'
}

# bats test_tags=both-guests
@test "the site's strict drains a job's first and second node after one job, and every job completes" {
    site mode=strict drain_limit=2 $PATIENT
    break_node n1
    on n2 ip link set rail1 down
    local pair
    pair=$(submit both -N2 -c4 --comment='my words')
    submit heir --dependency="afterok:$pair"
    submit tasks --array=1-6 -c4
    PATIENCE=300 eventually queue_is_empty
    equal "$(ends both,heir,tasks)" '8 COMPLETED'
    equal "$(drained)" $'n1 ib-preflight: device-denied\nn2 ib-preflight: port-down'
    equal "$(squeue -rh -t all -n tasks -O RestartCnt | sort -u | xargs)" 0
    # Nothing keeps the job off those nodes once they are repaired.
    equal "$(shown "$pair" ExcNodeList Comment)" '(null) my words | ib-preflight: device-denied on n1, port-down on n2; requeue 1 of 2'
    run -1 ib-preflight summary /var/log/syslog
    has "$output" 'requeued: 1 time, in 1 job' 'drained: 1 time, on n1' 'rxe1:1'
}

@test "fix with drain=yes refuses nothing, and drains the node" {
    site mode=fix drain=yes $PATIENT
    break_node n3
    run -0 as alice srun -w n3 echo started </dev/null
    has "$output" 'n3: warning: ' started
    eventually hook_said n3 'is drained'
    equal "$(drained)" 'n3 ib-preflight: device-denied'
}

# bats test_tags=both-guests,long
@test "with a rail dead everywhere no job fails, and all run after the repair" {
    site mode=strict $PATIENT
    everywhere ip link set rail1 down
    local all
    all=$(submit all -N4)
    submit later --dependency="afterok:$all"
    eventually is_waiting "$all"
    has "$(<out.all)" '[port-down]' 'the job was requeued (wait 1), and waits for a repair of n[1-4]'
    eventually eval "[[ \$(shown $all JobState) == PENDING ]]"
    equal "$(drained | wc -l) $(shown "$all" ExcNodeList)" '1 (null)'
    everywhere mend_rails
    resume_all
    PATIENCE=200 eventually queue_is_empty
    equal "$(ends all,later)" '2 COMPLETED'
}

# bats test_tags=both-guests
@test "no job gets a healthy node drained, nor is one drained that never had an adapter" {
    site mode=strict fail=env-disables-rdma $PATIENT
    run -1 as alice env NCCL_IB_DISABLE=1 srun -w n2 true </dev/null
    run -3 as alice srun -w n2 bash -c 'echo "ERROR ib-preflight: port-down: x"; exit 3' </dev/null
    eventually queue_is_empty
    equal "$(looks n2)" 0

    # A fault that only this user meets.
    on n2 eval 'chgrp alice /dev/infiniband/uverbs?; chmod 606 /dev/infiniband/uverbs?'
    undo on n2 eval 'chgrp root /dev/infiniband/uverbs?'
    run -1 as alice srun -w n2 true </dev/null
    eventually hook_said n2 "is not drained: root's check finds no fault"

    # A failure to allocate may be the doing of a job that runs there.
    local holder
    holder=$(SCRIPT='sleep 600' submit holder -w n3)
    eventually test -e ran.holder
    on n3 break_driver fail create_cq 1
    run -1 as alice srun -w n3 true </dev/null
    eventually hook_said n3 'is not drained: the check does not prove it broken .cq-failed'
    scancel "$holder"

    on n4 eval 'remove_adapter 0; remove_adapter 1'
    submit bare -p last
    eventually queue_is_empty
    has "$(<out.bare)" min_ports=0 'the job was not requeued, since it cannot move'
    equal "$(drained)" ''

    run -1 as alice srun -w n3 true </dev/null
    eventually hook_said n3 'is drained'
}

# bats test_tags=both-guests,long
@test "with a hung driver and a silent controller, steps that end together share one check of under 45 s" {
    site mode=strict timeout=3s
    on n2 break_driver hang create_cq 1
    on n2 eval 'mv /usr/bin/sinfo{,.real}; printf "#!/bin/sh\nexec sleep 600\n" >/usr/bin/sinfo; chmod +x /usr/bin/sinfo'
    undo on n2 mv /usr/bin/sinfo{.real,}
    submit together --array=1-4 -w n2 --no-requeue
    eventually eval '[[ $(count "$(cat out.together)" "not requeued") == 4 ]]'
    PATIENCE=45 eventually queue_is_empty
    equal "$(on n2 grep -c 'exit-hook: n2 is not drained: sinfo failed' /var/log/syslog)" 1
}

# bats test_tags=long
@test "a controller that is away for a minute costs no job" {
    site mode=strict $PATIENT
    break_node n2
    install -m 666 /dev/null /run/lab/calls
    with_hook srun 'echo srun >>/run/lab/calls; while pgrep -x slurmctld >/dev/null && [[ ! -e /run/lab/back ]]; do sleep 0.5; done'
    undo rm -f /run/lab/back
    local job
    job=$(submit away -N2)
    eventually grep -q srun /run/lab/calls
    stop_daemon /run/slurmctld.pid
    sleep 60
    touch /run/lab/back
    detached slurmctld
    eventually listens n1 6817
    scontrol create PartitionName=first Nodes=n1 || true
    scontrol create PartitionName=last Nodes=n4 || true
    PATIENCE=300 eventually eval "[[ \$(shown $job JobState Restarts) == 'COMPLETED 1' ]]"
    lacks "$(scontrol show hostnames "$(<ran.away)")" n2
}

# bats test_tags=both-guests,long
@test "when one node stalls the others' verdicts count, it is the one named, and a warning signal ends nothing" {
    site mode=strict drain=no fabric_timeout=6s timeout=60s
    break_node n2
    on n3 break_driver hang create_cq 1
    local job
    job=$(submit stalled -N3 --no-requeue)
    eventually pgrep -f internal-whole-job
    scancel --batch --signal=USR1 "$job"
    eventually queue_is_empty
    has "$(<out.stalled)" 'n2: job refused' 'n3: warning: no report came from here' 'the job was not requeued'
    equal "$(compgen -G 'ran.*')" ''
}

@test "a job's first node is checked once" {
    site mode=strict $PATIENT
    watch_probes
    submit once -N2
    eventually queue_is_empty
    local twice
    twice=$(wc -l </run/lab/probes)
    : >/run/lab/probes
    submit single
    eventually queue_is_empty
    ((twice > 0))
    equal "$twice $(ends once,single)" "$(wc -l </run/lab/probes) 2 COMPLETED"
}

# This one comes last, since it starts Slurm afresh.
# bats test_tags=long
@test "where a job_submit plugin forbids exclusions the job waits, and a site of few steps loses none to the check" {
    undo rm /etc/slurm/job_submit.lua
    write_file /etc/slurm/job_submit.lua 'function slurm_job_submit() return slurm.SUCCESS end' \
        'function slurm_job_modify(change) return change.exc_nodes and slurm.ERROR or slurm.SUCCESS end'
    start_slurm JobSubmitPlugins=lua MaxStepCount=1 AuthInfo=cred_expire=15
    site mode=strict $PATIENT
    break_node n1
    SCRIPT='srun true' submit forbidden -N2
    eventually queue_is_empty
    has "$(<out.forbidden)" 'the job was requeued (wait 1), and waits for a repair of n1, since Slurm refuses to exclude nodes'
    equal "$(ends forbidden) $(<ran.forbidden)" '1 COMPLETED n[2-3]'
}
