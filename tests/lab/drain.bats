#!/usr/bin/env bats
# The Slurm prolog on four guests, so it needs LAB_CLUSTER=yes. No plugin is loaded.
# shellcheck disable=SC2016 # jobs and stand-ins expand their own variables
load guest/testing
load guest/cluster

PROLOG=/usr/libexec/ib-preflight/slurm-prolog
# The same, as if the node had been up for ten minutes more.
LATER=/usr/local/sbin/prolog-later
DENIED='ib-preflight: device-denied: this user may not open /dev/infiniband/uverbs0, so cannot use rxe0'

# The manual's lines. The health check is a link, so that a test can turn it on without a restart.
setup_file() {
    everywhere write_file $LATER '#!/bin/sh' "exec unshare --time --boottime 600 --fork $PROLOG \"\$@\""
    everywhere chmod +x $LATER
    everywhere ln -sf /bin/true /run/lab/health-check
    start_slurm Prolog=$LATER PrologFlags=Alloc,DeferBatch \
        SchedulerParameters=nohold_on_prolog_fail,batch_sched_delay=0,sched_interval=1,bf_interval=1 \
        HealthCheckProgram=/run/lab/health-check HealthCheckInterval=8 AuthInfo=cred_expire=20
}

setup() {
    cd /home/alice || return
    undo resume_all
    undo everywhere mend
    everywhere eval ': >/var/log/syslog'
}

resume_all() {
    scancel -u alice
    undrain 'n[1-4]'
    eventually nodes_are_idle
}

site() { everywhere write_file /etc/ib-preflight.conf "$@"; }

break_node() { on "$1" chmod 600 /dev/infiniband/uverbs0; }

break_all() { everywhere chmod 600 /dev/infiniband/uverbs0; }

# prolog STATUS [VARIABLE=VALUE...]: on n2, with as bare an environment as slurmd's.
prolog() { run "-$1" on n2 env -i SLURMD_NODENAME=n2 "${@:2}" $LATER; }

reasons() { sinfo -h -N -t drain -o '%N %E'; }

all_have_logged() { everywhere grep -q 'ib-preflight: slurm-prolog: ' /var/log/syslog; }

prologs_have_ended() { everywhere bash -c '! pgrep -f "[-]-internal-slurm-prolog"'; }

queue_is_empty() { [[ -z $(squeue -h) ]]; }

# before PROGRAM SCRIPT: on n2, until the test ends. The script has the real program as $0.real.
before() {
    undo on n2 mv "/usr/bin/$1.real" "/usr/bin/$1"
    on n2 eval "mv /usr/bin/$1 /usr/bin/$1.real; install /dev/null /usr/bin/$1"
    on n2 write_file "/usr/bin/$1" '#!/bin/sh' "$2" 'exec "$0.real" "$@"'
}

# bats test_tags=both-guests
@test "as Prolog, it drains a job's first or second node, and the job runs elsewhere without being held" {
    site mode=strict drain_limit=2 min_ports=1
    break_node n1
    on n3 eval 'remove_adapter 0; remove_adapter 1'
    local script='echo "$SLURM_JOB_NODELIST $SLURM_RESTART_COUNT"' batch=(as alice sbatch --parsable -e /dev/null) pair
    "${batch[@]}" -x 'n[2-3]' -o single.out --wrap "$script"
    pair=$("${batch[@]}" -N2 -x n1 -o pair.out --wrap "$script")
    "${batch[@]}" -d "afterok:$pair" -x 'n[1-3]' -o child.out --wrap "$script"
    PATIENCE=150 eventually queue_is_empty
    equal "$(cat single.out pair.out child.out)" $'n4 1\nn[2,4] 1\nn4 '
    equal "$(reasons)" "n1 $DENIED"$'\nn3 ib-preflight: no-adapter: this node has no RDMA adapter: /sys/class/infiniband is empty'
    has "$(on n3 cat /var/log/syslog)" 'ib-preflight: slurm-prolog: n3 is drained [no-adapter: ' "(job $pair)"
    lacks "$(on n2 cat /var/log/syslog)" ib-preflight
}

# bats test_tags=both-guests,long
@test "as HealthCheckProgram, a fault on every node at once leaves drain_limit drained" {
    site drain_limit=50%
    break_all
    undo everywhere ln -sf /bin/true /run/lab/health-check
    everywhere ln -sf $LATER /run/lab/health-check
    eventually all_have_logged
    everywhere ln -sf /bin/true /run/lab/health-check
    eventually prologs_have_ended
    equal "$(reasons | cut -d' ' -f2-)" "$DENIED"$'\n'"$DENIED"
}

@test "as Prolog, a fault on every node at once drains one of four, and Slurm drains no other" {
    break_all
    local job
    job=$(as alice sbatch --parsable -N4 --wrap true)
    eventually all_have_logged
    eventually eval "[[ \$(squeue -h -j $job -o %T) == PENDING ]]"
    equal "$(reasons | cut -d' ' -f2-)" "$DENIED"
}

# bats test_tags=both-guests,long
@test "a node that loses the race for the last place takes its drain back, and fails no other job's prolog" {
    break_node n2
    before scontrol '[ "$3" != State=DRAIN ] || "$0.real" update NodeName=n1 State=DRAIN "Reason=ib-preflight: rival"'
    # The second starts while the first one's drain stands.
    before sinfo "[ -e /run/lab/second ] || { touch /run/lab/second; ($LATER; echo status \$?) >/run/lab/second 2>&1 & }"
    undo on n2 rm /run/lab/second
    prolog 0
    has "$output" 'n2 is not drained, and took its drain back: drain_limit=10% is reached, with 1 node drained'
    eventually on n2 grep -q status /run/lab/second
    has "$(on n2 cat /run/lab/second)" 'n2 is not drained: drain_limit=10% is reached' 'status 0'
    equal "$(reasons)" 'n1 ib-preflight: rival'
}

@test "it keeps another's reason, is not misled by the environment, and never resumes" {
    break_node n2
    scontrol update NodeName=n2 State=DRAIN Reason='new disk'
    prolog 1
    equal "$(reasons)" 'n2 new disk'
    undrain n2
    prolog 1 SINFO_PARTITION=other SLURM_CLUSTERS=other SLURM_TIME_FORMAT=relative IB_PREFLIGHT=off
    equal "$(reasons)" "n2 $DENIED"
    on n2 mend
    prolog 0
    equal "$(reasons)" "n2 $DENIED"
}

@test "where it is not to drain, it exits 0 and never calls the controller" {
    before sinfo 'touch /run/lab/called'
    before scontrol 'touch /run/lab/called'
    prolog 0
    equal "$output" ''

    break_node n2
    local row
    for row in 'mode=observe|the mode is observe' 'mode=strict drain_limit=ten|the settings have an error, at /etc/ib-preflight.conf:1' 'drain=no|drain=no is set' 'mode=off|'; do
        on n2 write_file /etc/ib-preflight.conf "${row%|*}"
        prolog 0
        row=${row#*|}
        equal "${output%% \[*}" "${row:+ib-preflight: slurm-prolog: n2 is not drained: $row}"
    done
    on n2 write_file /etc/ib-preflight.conf check_jobs=multi-node
    prolog 0 SLURM_JOB_ID=1 SLURM_NODELIST=n2
    equal "$output" ''
    on n2 eval 'rm /etc/ib-preflight.conf; touch /etc/ib-preflight.off'
    prolog 0
    equal "$output" ''

    on n2 rm /etc/ib-preflight.off
    run -0 on n2 sh -c "unshare --time --boottime -\$(cut -d. -f1 /proc/uptime) --fork $PROLOG"
    has "$output" 'n2 is not drained: it has just booted [device-denied'
    # A node that Slurm has powered up for a job may get that job before its links are up.
    on n2 eval 'mend; ip link set rail0 down; ip link set rail1 down'
    run -0 on n2 sh -c "SLURM_JOB_ID=1 unshare --time --boottime -\$(cut -d. -f1 /proc/uptime) --fork $PROLOG"
    has "$output" 'n2 is not drained: it has just booted [port-down'
    run -0 on n2 as alice $PROLOG
    has "$output" 'nothing was checked: it is for slurmd to run, as root'
    run -0 on n2 $PROLOG --drain-limit=ten
    has "$output" 'nothing was checked: it was given a bad flag'
    run -0 on n2 unshare --mount sh -c "mount --bind /dev/null /usr/bin/ib-preflight && exec $PROLOG"
    has "$output" 'Permission denied'

    on n2 eval 'mend; break_driver hang create_cq 1'
    run -0 on n2 $LATER --timeout=1s
    has "$output" 'n2 is not drained: the check was inconclusive [probe-timeout'
    on n2 test ! -e /run/lab/called
}

# bats test_tags=long
@test "with a controller that does not answer, it gives up and fails no job" {
    break_node n2
    undo kill -CONT "$(</run/slurmctld.pid)"
    kill -STOP "$(</run/slurmctld.pid)"
    # Slurm's own MessageTimeout is 60 s here.
    PATIENCE=55 prolog 0
    has "$output" 'n2 is not drained: sinfo failed: did not end in time'
}
