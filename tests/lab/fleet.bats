#!/usr/bin/env bats
# `health` and `summary` among the tools that a site has.
# shellcheck disable=SC2154 # `run` sets stderr
load guest/testing

setup_file() { start_slurm; }

setup() {
    start_clean
    plugstack optional
}

# Installs the real NHC, with the check linked in as the manual says.
set_up_nhc() {
    [[ -d /lab/nhc ]] || skip 'NHC names no checkout of LBNL Node Health Check'
    install -D -m 755 /lab/nhc/nhc /usr/sbin/nhc
    install -D -t /usr/lib/nhc /lab/nhc/helpers/*
    install -D -m 644 -t /etc/nhc/scripts /lab/nhc/scripts/common.nhc
    ln -sf /usr/share/ib-preflight/ib_preflight.nhc /etc/nhc/scripts/
    echo '* || check_ib_preflight --timeout=3s' >/etc/nhc/nhc.conf
    undo detached undrain n2
}

# NHC would take the node for Torque's once torque.bats has made /var/spool/torque.
nhc_on_n2() { detached on n2 prlimit --memlock=65536 nhc -t 90 NHC_RM=slurm NHC_CHECK_FORKED="${FORKED:-0}"; }

state_of_n2() { sinfo -h -n n2 -o '%t %E'; }

@test "as root at 64 KiB, health passes a healthy node and fails one that only root can use" {
    watch_probes
    run -0 on n1 prlimit --memlock=65536 ib-preflight health --format=line
    equal "$output" 'OK ib-preflight'
    has "$(</run/lab/probes)" 'uid=65534 gid=65534 groups=1 memlock=-1'
    close_device n1
    run -1 on n1 prlimit --memlock=65536 ib-preflight health --format=line
    equal "$output" 'ERROR ib-preflight: device-denied: this user may not open /dev/infiniband/uverbs0, so cannot use rxe0'
}

@test "a device kept for a group fails no node, and health_user lets health judge it" {
    undo on n1 chown root: /dev/infiniband/uverbs0
    close_device n1
    on n1 chown root:bob /dev/infiniband/uverbs0
    on n1 chmod 660 /dev/infiniband/uverbs0
    run -3 on n1 ib-preflight health
    has "$output" health_user
    run -0 on n1 ib-preflight health --health-user=bob
    run -3 on n1 ib-preflight health --health-user=bbo
    has "$output" 'there is no user bbo' health_user
}

@test "NHC drains a broken node with the finding as the reason, and resumes it after the repair" {
    set_up_nhc
    close_device n2
    run -1 nhc_on_n2
    has "$(state_of_n2)" 'drain NHC: ib-preflight: device-denied: this user may not open /dev/infiniband/uverbs0'
    on n2 chmod 666 /dev/infiniband/uverbs0
    nhc_on_n2
    eventually nodes_are_idle
}

@test "NHC neither drains nor resumes for an unknown, forked or not" {
    set_up_nhc
    fault hang create_cq 1
    nhc_on_n2
    FORKED=1 run -3 nhc_on_n2
    nodes_are_idle
    scontrol update NodeName=n2 State=DRAIN Reason='NHC: earlier'
    nhc_on_n2
    FORKED=1 run -3 nhc_on_n2
    equal "$(state_of_n2)" 'drain NHC: earlier'
    equal "$(count "$(</var/log/nhc.log)" 'no verdict .*probe-timeout')" 4
}

@test "an apostrophe in a finding reaches no shell" {
    set_up_nhc
    local name="';touch X;'"
    undo rdma dev set "$name" name rxe0
    rdma dev set rxe0 name "$name"
    close_device n2
    run -1 nhc_on_n2
    has "$(state_of_n2)" 'drain NHC: ib-preflight: device-denied' '_,touch X,_'
    equal "$(find / /root /home/alice -maxdepth 1 -name X)" ''
}

# A stock dat.conf is stale enough to make a long report.
lengthen_reports() {
    undo rm /etc/dat.conf
    seq -f 'ofa-v2-entry%g u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 "ib9 0" ""' 100 >/etc/dat.conf
}

@test "an srun -l sweep goes through summary, though srun cuts the reports" {
    lengthen_reports
    as alice srun -N2 -l ib-preflight --format=json >sweep.txt
    (($(wc -c <sweep.txt) > 2 * 4096 && $(wc -l <sweep.txt) > 8))
    run -0 ib-preflight summary --expect='n[1-2]' sweep.txt
    has "$output" '2 nodes: 2 pass, 0 fail, 0 unknown' 'note [dat-conf-stale] n[1-2]'
    run -3 ib-preflight summary --expect='n[1-4]' sweep.txt
    has "$output" 'did not answer: n[3-4]'
}

@test "the manual's sweeps find a broken node where the site's mode is strict" {
    lengthen_reports
    settings mode=strict drain=no
    close_device n2
    as alice srun -N2 -l --kill-on-bad-exit=0 --wait=0 --ib-preflight=fix ib-preflight --format=json >sweep.txt 2>&1 || true
    run -1 ib-preflight summary --expect='n[1-2]' <sweep.txt
    has "$output" '2 nodes: 1 pass, 1 fail, 0 unknown' 'failure [device-denied] n2' --exclude=n2 skipped

    srun -N2 -l --kill-on-bad-exit=0 --wait=0 --ib-preflight=off ib-preflight health --format=json >sweep.txt 2>&1 || true
    run -1 ib-preflight summary --expect='n[1-2]' <sweep.txt
    has "$output" '2 nodes: 1 pass, 1 fail, 0 unknown'
}

@test "a clush sweep goes through summary" {
    close_device n2
    # shellcheck disable=SC2016 # clush's shell expands it
    clush -w 'n[1-2]' -R exec 'nsenter -t $(cat /run/lab/%h.pid) -m -u ib-preflight health --format=json' >sweep.txt 2>&1 </dev/null
    run -1 ib-preflight summary --expect='n[1-2]' <sweep.txt
    has "$output" '2 nodes: 1 pass, 1 fail, 0 unknown' --exclude=n2
}

@test "a pdsh sweep goes through summary, with a broken node and one that only sends an error" {
    lengthen_reports
    close_device n2
    # shellcheck disable=SC2016 # pdsh's shell expands it
    pdsh -R exec -w 'n[1-3]' sh -c 'nsenter -t "$(cat /run/lab/%h.pid)" -m -u ib-preflight health --format=json' >sweep.txt 2>&1 </dev/null
    run -1 ib-preflight summary <sweep.txt
    has "$output" '3 nodes: 1 pass, 1 fail, 0 unknown, 1 missing' 'failure [device-denied] n2' 'did not answer: n3' "--exclude='n[2-3]'"
}

@test "a node that answers with an error is missing from the summary, under clush and under srun" {
    # shellcheck disable=SC2016 # clush's shell expands it
    clush -w 'n[1-2]' -R exec '[ %h = n1 ] || exec nonesuch; nsenter -t $(cat /run/lab/%h.pid) -m -u ib-preflight health --format=json' >sweep.txt 2>&1 </dev/null
    run -3 ib-preflight summary <sweep.txt
    has "$output" 'did not answer: n2' nonesuch --exclude=n2

    # shellcheck disable=SC2016 # the task's shell expands it
    as alice srun -N2 -l sh -c '[ $SLURMD_NODENAME = n1 ] && ib-preflight --format=json' >sweep.txt 2>&1 || true
    run -3 ib-preflight summary <sweep.txt
    has "$output" '1 pass' 'did not answer: n2' --exclude=n2
}

@test "Slurm reads the host lists that summary gives for --exclude" {
    local list
    for list in 'n[1-40]-ib' 'x1000c[0-1]s[0-7]b0n[0-1]' 'n[1-70000]'; do
        run -3 ib-preflight summary --expect="$list" </dev/null
        has "$output" "did not answer: $list"
        equal "$(scontrol show hostnames "$(tr -d "'" <<<"${lines[-1]#--exclude=}")" | wc -l)" "$(nodeset -c "$list")"
    done
}

@test "the manual's line for node_exporter writes the metrics, also of a broken node" {
    close_device n1
    mkdir -p /var/lib/prometheus/node-exporter
    on n1 sh -c 'cd /var/lib/prometheus/node-exporter && { ib-preflight health --format=prometheus >ib.tmp; mv ib.tmp ib_preflight.prom; }'
    has "$(</var/lib/prometheus/node-exporter/ib_preflight.prom)" 'ib_preflight_finding{code="device-denied",severity="failure",subject="rxe0"} 1'
}
