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
    rm -f job.* "$TORQUE_HOME"-n?/mom_priv/prologue*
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

start_job() {
    eventually qrun "$job"
    eventually has_ended
}

# job NODES SCRIPT [FLAG...]: runs it to its end.
job() {
    job=$(as alice qsub -N job -j oe -o job.out -l "nodes=$1" "${@:3}" <<<"$2")
    start_job
}

mom_limit() { prlimit --pid "$(mom_pid "$1")" --memlock --noheadings -o SOFT | xargs; }

lower_moms() {
    prlimit --pid "$(mom_pid n1)" --memlock=65536
    prlimit --pid "$(mom_pid n2)" --memlock=65536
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

@test "a strict job on a broken node does not run, is not requeued, and its user has the reason" {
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
