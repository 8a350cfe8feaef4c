#!/usr/bin/env bats
# Each way to install, followed by the manual's own steps. These tests build on each other.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # jobs expand their own variables; `run` sets stderr
load guest/testing
load guest/mpi

setup_file() { start_slurm; }

setup() { start_clean; }

LINK=/etc/slurm/plugstack.conf.d/zz-ib-preflight.conf

job_limit_is() {
    run -0 as alice srun -N1 bash -c 'ulimit -l'
    equal "$output" "$1"
}

# enable_from PREFIX, as docs/slurm.md has it.
enable_from() {
    ln -sf "$1/share/ib-preflight/plugstack.conf" $LINK
}

demo_job_runs_over_rdma() {
    local before
    before=$(packets_sent)
    run -0 mpi_job --ib-preflight=strict
    equal "$(sort <<<"$output")" "$(printf 'rank %d of 2: the sum of 1 MiB is right\n' 0 1)"
    (($(packets_sent) - before > 500))
}

# repack DEB SED-SCRIPT: the same package with another control file.
repack() {
    local folder
    folder=$(mktemp -d)
    dpkg-deb -R "$1" "$folder/tree"
    sed -i "$2" "$folder/tree/DEBIAN/control"
    dpkg-deb -Znone -b "$folder/tree" "$folder/new.deb" >/dev/null
    echo "$folder/new.deb"
}

@test "a plain cmake install under /usr" {
    enable_from /usr
    demo_job_runs_over_rdma
    rm $LINK
    tar -tf /lab/product.tar | grep -v '/$\|^usr/lib/lab/' | (cd / && xargs rm)
    run ! command -v ib-preflight
}

@test "a plain cmake install under another prefix, given when configuring or when installing" {
    undo rm -rf $LINK /opt/ib-preflight /opt/moved
    tar -C / -xf /lab/files/prefixes.tar
    enable_from /opt/ib-preflight
    demo_job_runs_over_rdma
    rm -r /opt/ib-preflight
    enable_from /opt/moved
    run -0 as alice srun --ib-preflight=strict bash -c 'ulimit -l'
    equal "$output" unlimited
}

@test "the portable command probes from a user's home folder, without libstdc++" {
    compgen -G '/lab/files/*linux-x86_64.tar.gz' || skip 'it is built only where micromamba is on PATH'
    as alice tar -xf /lab/files/*linux-x86_64.tar.gz
    run -0 limited unlimited as alice env LD_DEBUG=libs ./ib-preflight-*/ib-preflight --probe=full --format=json
    has "$output" '"probe":"ok"' libibverbs.so.1
    lacks "$output" libstdc++
}

@test "the debs install, and enable nothing" {
    cp /lab/files/*.deb /var/tmp
    apt-get install -y /var/tmp/ib-preflight*.deb
    job_limit_is 64
}

@test "the manual's rollout: observe on one host, then fix, then strict" {
    echo 'mode=observe' >/etc/ib-preflight.conf
    enable_from /usr
    has "$(as alice srun --help)" --ib-preflight=MODE
    job_limit_is 64
    has "$(logged)" 'mode=observe outcome=observed findings=memlock-low'
    echo 'mode=fix' >/etc/ib-preflight.conf
    job_limit_is unlimited
    echo 'mode=strict' >/etc/ib-preflight.conf
    demo_job_runs_over_rdma
}

NEW=(/lab/files/ib-preflight{_,-slurm_}*.deb)

@test "an upgrade under running daemons and jobs breaks no srun, and keeps the settings" {
    settings 'mode=strict memlock=1G'
    # The daemons have the old plugin loaded.
    start_slurmd n1
    local deb newer=()
    for deb in "${NEW[@]}"; do newer+=("$(repack "$deb" 's/\([ =] *\)1\.[0-9.]*+slurm/\199+slurm/')"); done
    touch upgrading
    as alice bash -c 'while [[ -e upgrading ]]; do srun -N2 bash -c "ulimit -l" || echo broke; done' >during.txt 3>&- &
    eventually test -s during.txt
    dpkg -i "${newer[@]}"
    rm upgrading
    wait $!
    equal "$(sort -u during.txt)" 1048576
    has "$(dpkg-query -W ib-preflight-slurm)" 99+slurm22.05
    job_limit_is 1048576
}

@test "the manual's way back to older packages" {
    apt-get install -y --allow-downgrades /var/tmp/ib-preflight*.deb
    job_limit_is unlimited
}

@test "the package manager refuses a Slurm of another release" {
    local version
    for version in 23.02.0-1 21.08.8-1; do
        mkdir -p /var/tmp/slurm/DEBIAN
        printf '%s\n' 'Package: slurm-wlm-basic-plugins' "Version: $version" 'Architecture: amd64' \
            'Maintainer: none' 'Description: stands for another release' >/var/tmp/slurm/DEBIAN/control
        dpkg-deb -b /var/tmp/slurm /var/tmp/slurm.deb
        run -1 dpkg -i /var/tmp/slurm.deb
        has "$output" 'ib-preflight-slurm conflicts with slurm-wlm-basic-plugins'
    done
    job_limit_is unlimited
}

@test "a plugin that no longer loads stops no job" {
    local plugin=/usr/lib/x86_64-linux-gnu/slurm-wlm/ib_preflight.so
    undo mv $plugin.away $plugin
    mv $plugin $plugin.away
    echo 'not for this Slurm' >$plugin
    run -0 as alice srun bash -c 'ulimit -l'
    equal "${lines[-1]}" 64
    lacks "$(as alice srun --help 2>&1)" --ib-preflight=MODE
}

@test "removing the packages under running daemons breaks no srun and drains no node, and a purge drops the history" {
    settings mode=strict
    ib-preflight health
    apt-get remove -y ib-preflight ib-preflight-slurm
    [[ -s /var/lib/ib-preflight/history.json ]]
    dpkg --purge ib-preflight ib-preflight-slurm
    [[ ! -e /var/lib/ib-preflight ]]
    job_limit_is 64
    start_slurmd n1
    job_limit_is 64
    equal "$(</etc/ib-preflight.conf)" mode=strict
    eventually nodes_are_idle
}

# Debian's rpm installs nothing without this flag.
rpm() { command rpm --force-debian "$@"; }

# slurm_rpm VERSION: prints the name of an rpm without files. It stands for the Slurm and the C library
# that dpkg has installed, of which rpm knows nothing.
slurm_rpm() {
    {
        printf '%s\n' 'Name: slurm' "Version: $1" 'Release: 1' 'Summary: a stand-in' 'License: none'
        rpm -qp --requires /lab/files/rpms/*.rpm | grep -v '^slurm\|^ib-preflight\|^rpmlib' | sed 's/^/Provides: /'
        printf '%s\n' %description %files
    } >/var/tmp/slurm.spec
    rpmbuild -bb --quiet --define '_rpmdir /var/tmp' /var/tmp/slurm.spec >&2
    echo /var/tmp/*/"slurm-$1"-1.*.rpm
}

@test "the rpms install only with their own Slurm, correct a job, and leave nothing when they are removed" {
    local later path paths
    rm -f $LINK
    later=$(slurm_rpm 23.02.0)
    run ! rpm -i "$later" /lab/files/rpms/*.rpm
    has "$output" 'slurm >= 22.06 conflicts with ib-preflight-slurm'
    rpm -i "$(slurm_rpm 22.05.8)" /lab/files/rpms/*.rpm
    rpm -V ib-preflight ib-preflight-slurm
    job_limit_is 64

    enable_from /usr
    has "$(<$LINK)" 'optional /usr/lib64/slurm/ib_preflight.so'
    job_limit_is unlimited
    close_device n1
    run -1 as alice srun -w n1 --ib-preflight=strict true
    has "$output" 'job refused' '[device-denied]'
    run ! rpm -U "$later"
    has "$output" 'slurm >= 22.06 conflicts with (installed) ib-preflight-slurm'

    paths=$(rpm -ql ib-preflight ib-preflight-slurm | grep 'ib.preflight')
    rpm -e ib-preflight ib-preflight-slurm
    for path in $paths; do [[ ! -e $path ]]; done
    job_limit_is 64
    eventually nodes_are_idle
}
