#!/usr/bin/env bats
# The prologue under a real Torque. These tests build on each other, since a pbs_mom stays raised.
# shellcheck disable=SC2016 # jobs expand their own variables
load guest/testing
load guest/torque

PROLOGUE=/usr/libexec/ib-preflight/prologue
LIMITS='ulimit -l; /opt/torque/bin/pbsdsh -s /bin/bash -c "ulimit -l"'

setup_file() {
    [[ ! -d /lab/torque ]] || start_torque
}

setup() {
    [[ -d /lab/torque ]] || skip 'TORQUE names no installed Torque 6.1'
    start_clean
    rm -rf job.* sub "$TORQUE_HOME"-n?/mom_priv/prologue*
    undo pbsnodes -c -N '' n1 n2
}

link_prologue() {
    local node
    for node in n1 n2; do
        ln -s "${1:-$PROLOGUE}" "$TORQUE_HOME-$node/mom_priv/prologue"
        ln -s "${1:-$PROLOGUE}" "$TORQUE_HOME-$node/mom_priv/prologue.parallel"
    done
}

field() { qstat -f "$job" | sed -n "s/^ *$1 = //p"; }

has_ended() { [[ $(field job_state) == C ]]; }

is_in_state() { [[ $(field job_state) == "$1" ]]; }

offline() { pbsnodes -ln offline | tr -s ' '; }

# submit SCRIPT [FLAG...]
submit() {
    job=$(as "${OWNER:-alice}" qsub -N job "${@:2}" <<<"$1")
}

# start_job [FLAG...]
start_job() {
    eventually qrun "$@" "$job"
    eventually has_ended
}

# job NODES SCRIPT [FLAG...]: runs it to its end.
job() {
    submit "$2" -j oe -o job.out -l "nodes=$1" "${@:3}"
    start_job
}

# try STATE [FLAG...]: starts a job that is refused, and so gets to that state.
try() {
    eventually qrun "${@:2}" "$job"
    eventually is_in_state "$1"
}

mom_limit() { prlimit --pid "$(mom_pid "$1")" --memlock --noheadings -o SOFT | xargs; }

lower_moms() {
    prlimit --pid "$(mom_pid n1)" --memlock=65536
    prlimit --pid "$(mom_pid n2)" --memlock=65536
}

# site_script NAME LINE...: the lines, then the prologue, as mom_priv/NAME of both nodes.
site_script() {
    local node
    for node in n1 n2; do
        printf '%s\n' '#!/bin/sh' "${@:2}" "exec $PROLOGUE"' "$@"' |
            install -m 755 /dev/stdin "$TORQUE_HOME-$node/mom_priv/$1"
    done
}

# forget PID FILE NAME: that daemon no longer finds NAME in /etc/passwd or /etc/group.
forget() {
    grep -v "^$3:" "$2" >"/run/lab/without-$3"
    undo nsenter --target "$1" --mount umount "$2"
    nsenter --target "$1" --mount mount --bind "/run/lab/without-$3" "$2"
}

# A strict job that n2 refuses, and that the site's script on n1 requeues before the prologue runs.
requeue_after_refusal() {
    link_prologue
    site_script prologue '[ -e /home/alice/job.requeued ] || { touch /home/alice/job.requeued; exit 2; }'
    close_device n2
    submit 'touch job.ran' -l procs=2,other=ib-preflight=strict
    eventually qrun -H n1+n2 "$job"
    is_queued_again() { [[ -e job.requeued && $(field job_state) == Q ]]; }
    eventually is_queued_again
    has "$(<"job.ib-preflight.$job.n2")" 'n2: job refused'
}

@test "without the prologue, the job's shell and its tasks on both nodes have 64 KiB" {
    job n1+n2 "$LIMITS"
    equal "$(xargs <job.out)" '64 64 64'
}

@test "with it, all have no limit from the first job on" {
    link_prologue
    job n1+n2 "$LIMITS"
    equal "$(xargs <job.out)" 'unlimited unlimited unlimited'
    equal "$(count "$(logged)" 'user=alice mode=fix outcome=started findings=memlock-raised')" 2
}

@test "also through a site's own script" {
    lower_moms
    printf '%s\n' '#!/bin/sh' $PROLOGUE' "$@"' '[ $? != 1 ] || exit 1' 'exit 0' >/opt/torque/site-prologue
    chmod 755 /opt/torque/site-prologue
    link_prologue /opt/torque/site-prologue
    job n1+n2 "$LIMITS"
    equal "$(xargs <job.out)" 'unlimited unlimited unlimited'
}

@test "links that a removed package has left dangling stop no job" {
    link_prologue /nowhere
    job n1+n2 'echo ran'
    equal "$(<job.out)" ran
}

@test "the other pbs_mom on the host is untouched, and the probe runs as the user" {
    lower_moms
    link_prologue
    watch_probes
    job n1 'ulimit -l'
    equal "$(<job.out) $(mom_limit n1) $(mom_limit n2)" 'unlimited unlimited 65536'
    has "$(</run/lab/probes)" 'n1 uid=1000 gid=1000 groups=1 memlock=-1'
}

@test "a strict job that names a broken node does not run, is not requeued, and its user has the reason" {
    link_prologue
    close_device n1
    job n1 'touch job.ran' -l other=ib-preflight=strict
    [[ ! -e job.ran ]]
    equal "$(field start_count)" 1
    equal "$(stat -c %U "job.ib-preflight.$job.n1")" alice
    has "$(<"job.ib-preflight.$job.n1")" 'n1: job refused' /dev/infiniband/uverbs0
}

@test "a sister's refusal ends the job, no node goes down, and after a repair qrerun starts clean" {
    link_prologue
    close_device n2
    job n1+n2 'touch job.ran' -r y -l other=ib-preflight=strict
    [[ ! -e job.ran ]]
    equal "$(field start_count)" 1
    has "$(<"job.ib-preflight.$job.n2")" 'n2: job refused'
    eventually moms_are_free

    on n2 chmod 666 /dev/infiniband/uverbs0
    qrerun "$job"
    start_job
    [[ -e job.ran ]]
}

@test "a refusal from before a requeue does not end the job once the sister is repaired" {
    requeue_after_refusal
    on n2 chmod 666 /dev/infiniband/uverbs0
    start_job -H n1+n2
    [[ -e job.ran ]]
}

@test "a refusal from before a requeue does not end the job on other nodes" {
    requeue_after_refusal
    start_job -H n1:ppn=2
    [[ -e job.ran ]]
}

@test "a refusal from before a requeue does not end the job whose first node is the repaired sister" {
    requeue_after_refusal
    on n2 chmod 666 /dev/infiniband/uverbs0
    start_job -H n2+n1
    [[ -e job.ran ]]
}

@test "a sister that is still broken after a requeue refuses again" {
    requeue_after_refusal
    try Q -H n1+n2
    [[ ! -e job.ran ]]
    has "$(<"job.ib-preflight.$job.n2.2")" 'n2: job refused'
    qdel "$job"
}

@test "with only mode=strict, a broken node goes offline and every job runs on the other" {
    link_prologue
    settings mode=strict
    close_device n1
    submit 'hostname >job.ran.$PBS_ARRAYID' -t 1-3 -r n -l nodes=1:ppn=4
    start_scheduler
    all_ran() { [[ $(cat job.ran.* 2>/dev/null | xargs) == 'n2 n2 n2' ]]; }
    eventually all_ran
    has "$(offline)" 'n1 offline ib-preflight: device-denied'
    equal "$(count "$(logged)" outcome=refused)" 1
}

@test "a broken sister goes offline, and a job of every node runs after the repair" {
    link_prologue
    settings mode=strict
    close_device n2
    pbsnodes -N 'new fan' n2
    submit 'touch job.ran' -l nodes=2:ppn=4
    try Q
    has "$(offline)" 'n2 offline ib-preflight: device-denied' '(was: new fan)'
    on n2 chmod 666 /dev/infiniband/uverbs0
    pbsnodes -c n2
    start_job
    [[ -e job.ran ]]
}

@test "past drain_limit a node stays in service, and its job waits once its tries are used" {
    link_prologue
    settings mode=strict requeue=1
    close_device n1
    close_device n2
    submit 'touch job.ran' -l nodes=1
    try Q -H n1
    try W -H n2
    equal "$(offline | cut -d' ' -f1)" n1
    has "$(logged)" 'n2 is not set offline: drain_limit=10% is reached' 'waits 5 minutes'
    on n2 chmod 666 /dev/infiniband/uverbs0
    as alice qalter -a "$(date -d '3 seconds' +%Y%m%d%H%M.%S)" "$job"
    eventually is_in_state Q
    start_job
    [[ -e job.ran ]]
}

@test "a user's strict requeues the job, and takes no node out" {
    link_prologue
    close_device n1
    submit 'touch job.ran' -l nodes=1,other=ib-preflight=strict
    try Q -H n1
    start_job -H n2
    [[ -e job.ran ]]
    equal "$(offline)" ''
}

@test "the script of the 1.1 manual ends a refused job, today's requeues it, and both take the node out" {
    settings mode=strict
    close_device n1
    link_prologue /opt/torque/site-prologue
    printf '%s\n' '#!/bin/sh' $PROLOGUE' "$@"' '[ $? != 1 ] || exit 1' | install /dev/stdin /opt/torque/site-prologue
    job 1 'touch job.ran'
    has "$(offline)" 'n1 offline'
    pbsnodes -c n1
    printf '%s\n' '#!/bin/sh' "IB_PREFLIGHT_REQUEUE=yes $PROLOGUE"' "$@"' \
        'case $? in 1) exit 1 ;; 2) exit 2 ;; esac' >/opt/torque/site-prologue
    submit 'touch job.ran' -l nodes=1
    try Q -H n1
    [[ ! -e job.ran ]]
    equal "$(offline | grep -o ib-preflight:)" ib-preflight:
    qdel "$job"
}

@test "a crash takes out an idle node, but not one that runs another job" {
    link_prologue
    settings mode=strict
    submit 'touch job.busy; sleep 100' -l nodes=n1+n2
    local other=$job
    eventually qrun "$job"
    eventually test -e job.busy
    fault crash create_cq 1
    job n1+n2 true
    equal "$(offline)" ''
    qdel "$other"
    job=$other eventually has_ended
    settings mode=strict drain_limit=2
    job n1+n2 true
    equal "$(count "$(offline)" probe-crashed)" 2
}

@test "where root on the node may not set it offline, syslog says so and the job is kept" {
    link_prologue
    settings mode=strict
    close_device n1
    # The server trusts root on its own host, which is every node's here. So another user asks.
    mv /opt/torque/bin/pbsnodes{,.real}
    undo mv /opt/torque/bin/pbsnodes{.real,}
    printf '#!/bin/sh\nexec setpriv --reuid=bob /opt/torque/bin/pbsnodes.real "$@"\n' | install /dev/stdin /opt/torque/bin/pbsnodes
    submit true -l nodes=1
    try Q -H n1
    has "$(logged)" 'n1 is not set offline' operators
    qdel "$job"
}

@test "a user whom the server does not know has the group ???, and runs in their own" {
    link_prologue
    site_script prologue 'echo "group=$3"'
    undo qmgr -c 'unset server disable_server_id_check'
    qmgr -c 'set server disable_server_id_check=true'
    forget "$(pidof -s pbs_server)" /etc/passwd bob
    cd /home/bob
    # On a sister, pbs_mom itself rejects a group that it does not know, before any prologue.
    OWNER=bob job n1 'id -g' -l other=ib-preflight=strict
    equal "$(logged | grep outcome=refused)" ''
    equal "$(xargs <job.out)" 'group=??? 1001'
}

@test "a user whose own group has no name on the node runs in it" {
    link_prologue
    forget "$(mom_pid n1)" /etc/group alice
    job n1 'id -g' -l other=ib-preflight=strict
    equal "$(logged | grep outcome=refused)" ''
    equal "$(<job.out)" 1000
}

@test "check_jobs=multi-node checks the first node of a job that -L spreads over two" {
    link_prologue
    settings mode=strict check_jobs=multi-node requeue=0
    close_device n1
    submit 'touch job.ran' -L tasks=2:lprocs=4
    start_job -H n1:ppn=4+n2:ppn=4
    [[ ! -e job.ran ]]
    has "$(<"job.ib-preflight.$job.n1")" '[device-denied]'
}

@test "check_jobs=multi-node does not check a job whose processes are all on one node" {
    link_prologue
    settings mode=strict check_jobs=multi-node
    close_device n1
    submit 'touch job.ran' -l procs=2
    start_job -H n1:ppn=2
    [[ -e job.ran ]]
}

@test "the mode is found after a comma in other" {
    link_prologue
    close_device n1
    job n1 'touch job.ran' -l "other='x,ib-preflight=strict'"
    equal "$(field Resource_List.other)" x,ib-preflight=strict
    [[ ! -e job.ran ]]
}

@test "with a relative -w, a sister's refusal ends the job and is left where the output would go" {
    link_prologue
    as alice mkdir sub
    submit true -w sub -l nodes=n1
    start_job
    [[ -e sub/job.o${job%%.*} ]]

    close_device n2
    job n1+n2 'touch job.ran' -w sub -l other=ib-preflight=strict
    [[ ! -e job.ran ]]
    has "$(<"sub/job.ib-preflight.$job.n2")" 'n2: job refused'
}

@test "with a relative -w that is not in the user's home, the refusal is left in the home" {
    link_prologue
    close_device n2
    as alice mkdir -p sub/run
    cd sub
    job n1+n2 'touch job.ran' -w run -l other=ib-preflight=strict
    [[ ! -e ../job.ran ]]
    has "$(<"../job.ib-preflight.$job.n2")" 'n2: job refused'
}

@test "a job that runs gets its first node's warnings, and never a sister's" {
    link_prologue
    close_device n1
    close_device n2
    job n1+n2 'echo ran'
    has "$(<job.out)" 'n1: warning' ran
    lacks "$(<job.out)" n2:
    equal "$(count "$(logged)" 'outcome=started findings=device-denied')" 2
}

@test "a refused job's stderr is delivered only under -k" {
    link_prologue
    close_device n1
    job n1 true -l other=ib-preflight=strict
    [[ ! -e job.out ]]
    submit true -k oe -l nodes=n1,other=ib-preflight=strict
    start_job
    has "$(<"job.e${job%%.*}")" 'n1: job refused'
}

@test "qsub -T runs the site's prologue.TYPE instead, if there is one" {
    link_prologue
    close_device n1
    close_device n2
    job n1+n2 'touch job.ran' -T gpu -l other=ib-preflight=strict
    [[ ! -e job.ran ]]
    ln -s /bin/true "$TORQUE_HOME-n1/mom_priv/prologue.gpu"
    ln -s /bin/true "$TORQUE_HOME-n2/mom_priv/prologue.parallel.gpu"
    : >/var/log/syslog
    job n1+n2 'touch job.ran' -T gpu -l other=ib-preflight=strict
    [[ -e job.ran ]]
    equal "$(logged)" ''
}

@test "pbs_mom leaves the mode out of a resource list that is too long" {
    link_prologue
    close_device n1
    job n1 'touch job.ran' -l "other=$(printf %02048d 0):ib-preflight=strict"
    has "$(logged)" 'mode=fix outcome=started'
}

@test "a probe that crashes or hangs is no pass, and leaves the nodes free" {
    link_prologue
    fault crash create_cq 1
    job n1 'touch job.ran' -l other=ib-preflight=strict
    has "$(<"job.ib-preflight.$job.n1")" '[probe-crashed]'
    freeze_filesystem
    fault freeze create_cq 1
    job n1+n2 'touch job.ran' -l other=ib-preflight=strict
    has "$(<"job.ib-preflight.$job.n2")" '[probe-timeout]'
    [[ ! -e job.ran ]]
    eventually moms_are_free
}

@test "as the node check, health takes a broken node down, and brings it back" {
    printf '#!/bin/sh\nexec /usr/bin/ib-preflight health --format=line\n' >/opt/torque/node-check
    chmod 755 /opt/torque/node-check
    printf '%s\n' '$node_check_script /opt/torque/node-check' '$node_check_interval 1' '$down_on_error true' >>"$TORQUE_HOME-n2/mom_priv/config"
    close_device n2
    kill -HUP "$(mom_pid n2)"
    n2_is_down() { [[ $(pbsnodes n2) == *'state = down'*'ERROR ib-preflight: device-denied'* ]]; }
    eventually n2_is_down
    on n2 chmod 666 /dev/infiniband/uverbs0
    eventually moms_are_free
}
