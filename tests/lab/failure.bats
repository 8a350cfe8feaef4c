#!/usr/bin/env bats
# What follows a failed job or a bad link, on four guests, so it needs LAB_CLUSTER=yes.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # jobs expand their own variables; each test has its own `job`
load guest/testing
load guest/cluster
load guest/jobs
load guest/mpi
load guest/nccl

setup_file() {
    everywhere mkdir -p /etc/slurm/plugstack.conf.d
    plugstack optional
    # A requeued job waits for cred_expire.
    start_slurm AuthInfo=cred_expire=20
}

teardown_file() { plugstack; }

setup() {
    cd /home/alice || return
    rm -f ran.* out.* go
    everywhere eval ': >/var/log/syslog; rm -rf /run/ib-preflight.* /var/lib/ib-preflight'
    undo undrain 'n[1-4]'
    undo everywhere mend
    undo eventually retests_are_over
    undo scancel --user=alice
    undo eval 'tail -n 30 out.*; logs'
}

logs() { for node in "${NODES[@]}"; do on "$node" grep ib-preflight: /var/log/syslog || true; done; }
has_logged() { on "$1" grep -q "$2" /var/log/syslog; }
drained() { sinfo -h -N -t drain -o '%N %E' | cut -d: -f1,2; }
drain() { scontrol update "NodeName=$1" State=DRAIN "Reason=$2"; }
retests_are_over() { queue_is_empty && everywhere flock -n /run/ib-preflight.retest true; }
has_ended() { [[ -z $(squeue -h -j "$1") ]]; }
has_lines() { [[ $(grep -cs "$2" "$1") -ge $3 ]]; }
flap() { on "$1" eval "ip link set rail$2 down; ip link set rail$2 up; eventually gid_is_set $2 1"; }
said() { grep '^ib-preflight' "out.$1" || true; }
went_down() { echo "ib-preflight: $1: $2 went down while this step ran, which may be why it failed [link-interrupted]"; }

# Launches that come together on two real cores must not look like a hung adapter.
PATIENT=timeout=12s

# These two take NAME [VARIABLE...], set `job`, and return once data flows between n1, n2 and n3.
# The shell outlives srun, as in most scripts.
start_mpi() {
    job=$(SCRIPT="env ${MPI_ENVIRONMENT[*]} ALLREDUCE_FOREVER=1 ${*:2} srun -K --mpi=pmix /usr/lib/lab/allreduce small; exit" submit "$1" -w 'n[1-3]')
    eventually has_lines "out.$1" 'the sum' 3
}

start_nccl() {
    needs_nccl
    job=$(SCRIPT="env ${IMPATIENT_NCCL[*]} ${*:2} srun $NCCL_RING --forever; exit" submit "$1" -w 'n[1-3]')
    eventually has_lines "out.$1" 'moved data' 1
}

# So that a connection gives up, which by default it never does on Soft-RoCE.
GIVES_UP='UCX_RC_RETRY_COUNT=3 UCX_RC_TIMEOUT=500ms UCX_HANDLE_ERRORS=none'

# blame NODES: as a job does that has found their links bad.
blame() { as alice env IB_PREFLIGHT_PURPOSE=retest srun -w "$1" true </dev/null; }

@test "a cancelled MPI job is told once of each link that went down, though they are back" {
    site $PATIENT
    start_mpi cancelled
    flap n1 0
    flap n3 0
    # The job's device list leaves this one out.
    flap n2 1
    scancel "$job"
    eventually has_ended "$job"
    equal "$(said cancelled | sort)" "$(went_down n1 rxe0:1 && went_down n3 rxe0:1)"
    equal "$(count "$(logs)" "job=$job .* outcome=failed findings=link-interrupted node=n[13] subjects=rxe0:1")" 2
}

# bats test_tags=both-guests
@test "an NCCL job that an outage kills is told why, and explain puts that first" {
    site $PATIENT
    start_nccl killed
    on n2 ip link set rail1 down
    eventually has_ended "$job"
    has "$(<out.killed)" 'Got completion'
    equal "$(said killed | grep link-interrupted)" "$(went_down n2 rxe1:1)"
    equal "$(shown "$job" JobState Restarts Comment)" 'FAILED 0 ib-preflight: link-interrupted on n2'
    run -0 ib-preflight explain out.killed
    equal "${lines[0]}" 'likely cause [link-interrupted] n2'
}

# bats test_tags=long
@test "so is an MPI job, and where the site drains, root then looks at the node" {
    site drain=yes $PATIENT
    # In the first minutes after a boot, a port that is down drains nothing.
    on n2 restart_slurmd unshare --time --boottime 600 --fork
    start_mpi died "$GIVES_UP"
    on n2 ip link set rail0 down
    eventually has_ended "$job"
    equal "$(said died | grep link-interrupted)" "$(went_down n2 rxe0:1)"
    equal "$(drained)" 'n2 ib-preflight: port-down'
}

# bats test_tags=long
@test "so is an NCCL job that reaches its time limit" {
    site $PATIENT
    start_nccl late NCCL_IB_RETRY_CNT=7
    flap n3 1
    scontrol update "JobId=$job" EndTime=now+2
    eventually has_ended "$job"
    equal "$(shown "$job" JobState) $(said late | grep link-interrupted)" "TIMEOUT $(went_down n3 rxe1:1)"
}

@test "a link that stays ACTIVE and carries nothing is named by one last test" {
    site $PATIENT
    start_nccl dead
    on n3 cut_cable 0
    eventually has_ended "$job"
    equal "$(count "$(said dead)" .)" 1
    has "$(said dead)" 'n3: warning: after this step failed, rxe0:1 ' '[link-unreachable]'
    equal "$(shown "$job" Comment)" 'ib-preflight: link-unreachable on n3'
    equal "$(grep -c "launch task StepId=$job\." /var/log/slurmd-n1.log)" 2
}

@test "fabric --jobid names that link while the job hangs, for its owner and for root, and the job goes on" {
    site $PATIENT
    job=$(SCRIPT='srun bash -c "echo waits; until [[ -e go ]]; do sleep 1; done"' submit hung -w 'n[2-4]')
    eventually has_lines out.hung waits 3
    run -0 as alice ib-preflight fabric --jobid="$job"
    has "$output" '3 nodes: 3 pass'
    run -2 as bob ib-preflight fabric --jobid="$job"
    on n3 drop_large_frames 1
    run -1 --separate-stderr ib-preflight fabric --jobid="$job" --format=json
    equal "$(codes) $(finding link-mtu nodes)" 'link-mtu n3'
    has "$(logged)" "job=$job step=job user=alice mode=fix outcome=tested findings=- " 'outcome=tested findings=link-mtu node=n3 subjects=rxe1:1'
    touch go
    eventually has_ended "$job"
    equal "$(shown "$job" JobState)$(said hung)" COMPLETED
    run -3 ib-preflight fabric --jobid="$job"
}

# bats test_tags=long
@test "after a hung job is cancelled, a retest names that link and drains its node" {
    site mode=strict fabric_timeout=60s $PATIENT
    start_mpi stuck
    on n3 drop_roce 0
    eventually on n3 eval '(($(</sys/class/infiniband/rxe0/ports/1/hw_counters/completer_retry_err) > '"$(on n3 cat /sys/class/infiniband/rxe0/ports/1/hw_counters/completer_retry_err)"' + 8))'
    scancel "$job"
    eventually has_logged n3 'n3 is drained'
    eventually retests_are_over
    equal "$(drained)" 'n3 ib-preflight: link-unreachable'
}

# bats test_tags=long
@test "a crash, a killed rank, a lack of memory and a success despite an outage get no word: 0 of 50" {
    site mode=strict $PATIENT
    start_mpi rank "$GIVES_UP"
    on n2 pkill -KILL -x allreduce
    eventually has_ended "$job"
    equal "$(shown "$job" JobState Comment)" 'FAILED '

    job=$(SCRIPT='srun bash -c "echo waits; until [[ -e go ]]; do sleep 1; done"' submit despite -w 'n[1-2]')
    eventually has_lines out.despite waits 2
    flap n2 0
    touch go
    eventually has_ended "$job"

    job=$(SCRIPT='srun -K choom -n 1000 -- bash -c "echo waits; exec sleep 600"' submit starved -w 'n[3-4]')
    eventually has_lines out.starved waits 2
    on n4 write_file /proc/sysrq-trigger f
    eventually has_ended "$job"
    has "$(on n4 dmesg)" 'Out of memory: Killed process'

    SCRIPT='for _ in {1..16}; do
        for end in "exit 3" "kill -SEGV \$\$" "kill -KILL \$\$"; do srun bash -c "$end" || echo failed; done
    done; exit 1' submit crashes -w 'n[3-4]'
    PATIENCE=400 eventually queue_is_empty
    equal "$(grep -cx failed out.crashes)" 48
    equal "$(said rank)$(said despite)$(said starved)$(said crashes)$(drained)" ''
    lacks "$(logs)" link-
}

# bats test_tags=both-guests
@test "under the mode fabric a bad link's node alone is drained after one job, and retest returns it once repaired" {
    site mode=fabric $PATIENT
    on n2 drop_large_frames 1
    local size
    for size in 2 3 2 3; do submit stream -N$size -c4; done
    PATIENCE=240 eventually retests_are_over
    equal "$(drained)" 'n2 ib-preflight: link-mtu'
    equal "$(squeue -h -t all -n stream -o %T | uniq -c | xargs)" '4 COMPLETED'
    (($(squeue -h -t all -n stream -O RestartCnt | xargs | tr ' ' +) <= 2))
    has_logged n1 'n1 is not drained: it passes its retest'
    equal "$(count "$(logs)" 'n2 is retested with')" 1

    run -1 on n2 ib-preflight health
    has "$output" link-mtu 'ib-preflight retest --resume n2'
    run -1 on n2 ib-preflight health --forget --format=prometheus
    has "$output" 'ib_preflight_finding{code="link-mtu",severity="failure",subject="rxe1:1"} 1'
    on n1 ib-preflight health

    drain n4 'new fans'
    run -1 ib-preflight retest --drained --resume
    has "$output" 'retest: n2 fails [link-mtu: rxe1:1 '
    everywhere mend_rails
    run -0 ib-preflight retest --resume n2 n4
    has "$output" 'retest: n2 passes, and is resumed' "retest: n4 passes, and stays out of service for the reason 'new fans'"
    equal "$(drained)" 'n4 new fans'
    on n2 ib-preflight health
}

# bats test_tags=long
@test "retest keeps out a node with a dead cable or port, and one that it has resumed three times in a day" {
    site $PATIENT
    run -2 as alice ib-preflight retest n3
    drain n3 'ib-preflight: by the test'
    on n3 cut_cable 0
    run -1 ib-preflight retest n3 --resume --peers=n1,n4
    has "$output" 'n3 fails [link-unreachable: rxe0:1 '
    everywhere mend_rails
    on n3 ip link set rail1 down
    run -1 ib-preflight retest n3 --resume
    has "$output" 'n3 fails [port-down'
    everywhere mend_rails
    for _ in 1 2 3; do
        run -0 ib-preflight retest --drained --resume
        equal "$(drained)" ''
        # Slurm takes a resumed node for silent until it has answered.
        eventually nodes_are_idle
        drain n3 'ib-preflight: by the test'
    done
    run -1 ib-preflight retest --drained --resume
    has "$output" 'retest has resumed it 3 times within a day'
    equal "$(drained)" 'n3 ib-preflight: by the test'
}

# bats test_tags=long
@test "a switch fault that leaves the ports ACTIVE drains no node" {
    site mode=fabric drain_limit=4 fabric_timeout=60s $PATIENT
    on n1 cut_off_from 1 n3 n4
    on n2 cut_off_from 1 n3 n4
    run ! as alice srun -w 'n[2-3]' true </dev/null
    eventually retests_are_over
    equal "$(count "$(logs)" 'n[23] is not drained: the retest does not prove it broken')" 2

    # A switch that passes nothing at all.
    everywhere mend_rails
    on n1 drop_large_frames 0
    on n2 drop_large_frames 0
    blame n1
    eventually retests_are_over
    has_logged n1 'a switch may be at fault'
    equal "$(drained)" ''
}

# bats test_tags=long
@test "a heterogeneous job has a node of its second component retested" {
    site mode=fabric $PATIENT
    on n3 drop_large_frames 0
    submit parts --no-requeue -w n1 : -w 'n[2-3]'
    eventually retests_are_over
    equal "$(drained)" 'n3 ib-preflight: link-mtu'
}

@test "a forged blame drains nothing, and many of them start one retest, which starts no other" {
    site mode=strict $PATIENT
    IB_PREFLIGHT_PURPOSE=retest submit forged --array=1-3 -w n3
    eventually retests_are_over
    blame n3
    eventually retests_are_over
    equal "$(count "$(logs)" 'is retested with') $(drained)" '1 '
    has "$(logs)" 'n3 is retested with n2,n4,n1' 'n3 is not drained: it passes its retest' 'n3 is not retested: it has had its turn'
}

# bats test_tags=long
@test "a hung driver, an absent controller and a dead peer hold up a step and its node only so long" {
    site mode=strict timeout=8s fabric_timeout=20s
    local start waits='srun bash -c "echo waits; until [[ -e go ]]; do sleep 0.5; done; exit 1"; echo ended; sleep 600'
    job=$(SCRIPT=$waits submit held -w 'n[2-3]')
    eventually has_lines out.held waits 2
    on n3 break_driver hang create_cq 1
    on n3 eval 'for p in squeue sinfo; do mv /usr/bin/$p{,.real}; printf "#!/bin/sh\nexec sleep 600\n" >/usr/bin/$p; chmod +x /usr/bin/$p; done'
    undo on n3 eval 'for p in squeue sinfo; do mv /usr/bin/$p{.real,}; done'
    start=$SECONDS
    touch go
    eventually has_lines out.held ended 1
    ((SECONDS - start <= 8 + 5))
    has "$(said held)" 'n3: rxe0:1 stopped working (its driver does not answer)'
    scancel "$job"
    PATIENCE=50 eventually queue_is_empty

    everywhere mend_rails
    on n3 rm /etc/ld.so.preload
    undo on n4 pkill -CONT -x slurmd
    on n4 pkill -STOP -x slurmd
    blame n2
    PATIENCE=45 eventually queue_is_empty
    eventually has_logged n2 'n2 is not drained: the retest does not prove it broken'
    equal "$(drained)" ''
}

# bats test_tags=long
@test "nor can a job whose stderr is never read keep its node" {
    site timeout=8s fabric_timeout=8s
    mkfifo -m 666 /run/lab/full
    undo rm /run/lab/full
    local reader
    exec {reader}<>/run/lab/full
    job=$(SCRIPT='echo waits; exec cat /dev/zero >&2' submit clogged -w 'n[1-2]' -e /run/lab/full)
    eventually has_lines out.clogged waits 1
    remove_adapter 1
    scancel "$job"
    PATIENCE=30 eventually queue_is_empty
    exec {reader}>&-
    has "$(logged)" 'findings=link-interrupted node=n1 subjects=rxe1:1'
    equal "$(drained)" ''
}

# This one comes last, since it starts Slurm afresh.
# bats test_tags=long
@test "beside a site's own prolog a retest starts by itself only under drain=yes, and ours does not stop one" {
    start_slurm Prolog=/bin/true
    site mode=strict $PATIENT
    on n3 drop_large_frames 0
    blame n3
    eventually has_logged n3 "n3 is not retested: the site's own Prolog"
    eventually queue_is_empty
    on n3 rm /run/ib-preflight.retest
    site mode=strict drain=yes $PATIENT
    blame n3
    eventually has_logged n3 'n3 is drained'
    eventually queue_is_empty

    everywhere mend_rails
    start_slurm Prolog=/usr/libexec/ib-preflight/slurm-prolog PrologFlags=Alloc
    drain n3 'ib-preflight: by the test'
    break_node n3
    run -1 ib-preflight retest n3
    has "$output" 'n3 fails [device-denied'
}
