#!/usr/bin/env bats
# From the real packages of release 1.1 to these and back, by the changelog's steps, under running daemons.
# These tests build on each other.
# shellcheck disable=SC2016,SC2154 # sed's $ is its own; `run` sets stderr
# bats file_tags=long
load guest/testing
load guest/outages

OLD=(/lab/files/1.1/ib-preflight{_,-slurm_}*.deb)
NEW=(/lab/files/ib-preflight{_,-slurm_}*.deb)
LINKS=/etc/slurm/plugstack.conf.d

setup_file() { start_slurm; }

setup() {
    [[ -d /lab/files/1.1 ]] || skip 'this checkout lacks the history of release 1.1'
    cd /home/alice || return
}

job_is_corrected() {
    run -0 --separate-stderr as alice srun -N2 bash -c 'ulimit -l'
    equal "$output" $'1048576\n1048576'
}

strict_works() {
    job_is_corrected
    equal "$stderr" ''
    on n1 chmod 600 /dev/infiniband/uverbs0
    run -1 as alice srun -w n1 true
    has "$output" 'job refused' '[device-denied]'
    on n1 chmod 666 /dev/infiniband/uverbs0
}

# replace_with FIRST.deb SECOND.deb: as dpkg may unpack them, with a job in between.
replace_with() {
    sed -i '$a mode=fix # upgrade' /etc/ib-preflight.conf
    dpkg --unpack "$1"
    job_is_corrected
    dpkg --unpack "$2"
    dpkg --configure --pending
    ib-preflight health --as-strict
    sed -i '/# upgrade$/d' /etc/ib-preflight.conf
    has "$(ib-preflight --version)" "ib-preflight $(dpkg-deb -f "$1" Version | cut -d+ -f1)"
}

# files_open PREFIX: a capture and a report of a closed device.
files_open() {
    run -1 ib-preflight check --from "$1.capture" --format=json
    equal "$(codes)" device-denied
    run -1 ib-preflight summary "$1.report"
    has "$output" '1 node: 0 pass, 1 fail' '[device-denied] n1'
}

store_files() {
    on n1 chmod 600 /dev/infiniband/uverbs0
    as alice srun -w n1 --ib-preflight=fix ib-preflight capture >"$1.capture"
    run -1 --separate-stderr as alice srun -w n1 --ib-preflight=fix ib-preflight --format=json
    echo "$output" >"$1.report"
    on n1 chmod 666 /dev/infiniband/uverbs0
}

@test "release 1.1 runs under strict, and stores its files" {
    tar -tf /lab/product.tar | grep -v '/$\|^usr/lib/lab/' | (cd / && xargs rm)
    dpkg --install "${OLD[@]}"
    ln -s /usr/share/ib-preflight/plugstack.conf $LINKS/ib-preflight.conf
    settings mode=strict 'memlock=1G timeout=60s' 'nodes=n[1-2] min_ports=1 ports=rxe0:1'
    strict_works
    store_files old
    outages_are 0
    flap 1
    outages_are 1
}

@test "the upgrade loses no job, and all that 1.1 stored opens" {
    replace_with "${NEW[@]}"
    mv $LINKS/{,zz-}ib-preflight.conf
    # The refusals of these tests are to drain nothing.
    echo drain=no >>/etc/ib-preflight.conf
    ib-preflight config
    strict_works
    files_open old
    flap 1
    outages_are 2
    run -1 ib-preflight summary /var/log/syslog
    has "$output" device-denied
    ib-preflight config --config=/lab/files/stored/1.0/ib-preflight.conf
    store_files new
}

@test "the way back loses no job, and 1.1 opens all that was stored since" {
    sed -i /^drain=/d /etc/ib-preflight.conf
    mv $LINKS/{zz-,}ib-preflight.conf
    replace_with "${OLD[@]}"
    ib-preflight config
    strict_works
    files_open new
    outages_are 2
}

@test "neither way loses a job if the plugin is unpacked first" {
    replace_with "${NEW[1]}" "${NEW[0]}"
    job_is_corrected
    replace_with "${OLD[1]}" "${OLD[0]}"
    job_is_corrected
    eventually nodes_are_idle
}
