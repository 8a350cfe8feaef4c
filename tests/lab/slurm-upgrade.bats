#!/usr/bin/env bats
# From Debian's Slurm 22.05 to its 24.11, in the trixie guest, which is first taken back to 22.05.
# These tests build on each other.
# shellcheck disable=SC2154 # `run` sets stderr
load guest/testing

PLUGIN=/usr/lib/x86_64-linux-gnu/slurm-wlm/ib_preflight.so
NEW_SLURM=(/lab/files/slurm-debs/trixie/*.deb)
APT=(apt-get -y -o Dpkg::Options::=--force-confold -o Dpkg::Options::=--no-triggers)

# The guests have no debhelper. So the debs for 24.11 are those for 22.05, with the binaries that
# were built for this guest and the bounds that debian/rules would write.
debs_for_new_slurm() {
    local deb tree file
    for deb in /lab/files/ib-preflight*.deb; do
        tree=$(mktemp -d)
        dpkg-deb -R "$deb" "$tree"
        for file in $PLUGIN /usr/bin/ib-preflight /usr/libexec/ib-preflight/launch; do [[ ! -e $tree$file ]] || cp "$file" "$tree$file"; done
        rm "$tree/DEBIAN/md5sums"
        sed -i 's/22\.05/24.11/g; s/22\.06/24.12/g' "$tree/DEBIAN/control"
        dpkg-deb -Znone -b "$tree" /var/tmp
    done
}

setup_file() {
    export DEBIAN_FRONTEND=noninteractive
    # The lab starts the daemons, each in its node.
    install -m 755 <(printf '%s\n' '#!/bin/sh' 'exit 101') /usr/sbin/policy-rc.d
    debs_for_new_slurm
    dpkg --install --force-confold --no-triggers /lab/files/slurm-debs/bookworm/*.deb /lab/files/ib-preflight*.deb
    cp $PLUGIN /var/tmp/old-plugin.so
    start_slurm
    ln -sf /usr/share/ib-preflight/plugstack.conf /etc/slurm/plugstack.conf.d/ib-preflight.conf
}

setup() {
    start_clean
    settings mode=strict timeout=60s drain=no
}

# corrected_under RELEASE
corrected_under() {
    has "$(srun --version)" "$1"
    has "$(ib-preflight --version)" "$1"
    run -0 as alice srun -N2 bash -c 'ulimit -l'
    equal "$output" $'unlimited\nunlimited'
}

@test "asked for the new Slurm alone, apt would remove the plugin, unless it is given --no-remove" {
    corrected_under 22.05
    run -0 "${APT[@]}" --simulate install "${NEW_SLURM[@]}"
    has "$output" 'Remv ib-preflight-slurm'
    run -100 "${APT[@]}" install --no-remove "${NEW_SLURM[@]}"
    has "$output" 'remove is disabled'
}

@test "Slurm and the plugin are upgraded by one command, and the first job after it is checked" {
    local pidfile
    for pidfile in /run/slurm{ctld,d-n1,d-n2}.pid; do stop_daemon "$pidfile"; done
    "${APT[@]}" install --no-remove "${NEW_SLURM[@]}" /var/tmp/ib-preflight*.deb
    # Slurm itself keeps no state across that many releases.
    rm -r /var/spool/slurmctld /var/spool/slurmd
    start_slurm
    corrected_under 24.11
    close_device n1
    run -1 as alice srun -w n1 true
    has "$output" 'job refused' '[device-denied]'
}

@test "a plugin that was left behind is skipped, and jobs run uncorrected" {
    install /var/tmp/old-plugin.so $PLUGIN
    run -0 --separate-stderr as alice srun -N2 bash -c 'ulimit -l'
    equal "$output" $'64\n64'
    lacks "$(as alice srun --help 2>&1)" --ib-preflight=MODE
    run -0 ib-preflight health --format=json
    has "$(finding not-enforced message)" 'this Slurm cannot load it'
    eventually nodes_are_idle
}
