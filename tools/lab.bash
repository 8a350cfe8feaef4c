# shellcheck shell=bash
# The lab, seen from the host.

need_guest() {
    need mmdebstrap debian-archive-keyring qemu-system-x86 e2fsprogs rsync
    tests/lab/make-guest "$1" "$CACHE/$1"
}

# Leaves the checkout, built for that guest, where tests/lab/boot finds it.
prepare_guest() {
    need_guest "$1"
    tests/lab/build-for-guest "$CACHE/$1"
}

# For settings.bats, which skips its test of this release if it cannot be had.
fetch_newer_ucx() {
    export NEWER_UCX=$CACHE/ucx-1.22.tar
    [[ ! -e $NEWER_UCX ]] && command -v micromamba >/dev/null || return 0
    quietly micromamba create -y -p "$CACHE/ucx" --override-channels -c conda-forge --no-deps ucx=1.22 || return 0
    (cd "$CACHE" && tar -cf "$NEWER_UCX.part" ucx/bin/ucx_info ucx/lib/libuc?.so* ucx/lib/ucx/libuct_ib.so*)
    mv "$NEWER_UCX.part" "$NEWER_UCX"
    rm -r "$CACHE/ucx"
}

# For containers.bats, which is skipped without it: Apptainer, cut down to what starts a container.
prepare_apptainer() {
    local prefix=$CACHE/apptainer
    export APPTAINER=$CACHE/apptainer.tar
    [[ ! -e $APPTAINER ]] && command -v micromamba >/dev/null || return 0
    quietly micromamba create -y -p "$prefix" --override-channels -c conda-forge apptainer=1.4
    (
        cd "$prefix" || exit
        local programs=(bin/apptainer libexec/apptainer/bin/starter)
        ldd "${programs[@]}" | sed -n "s,.*=> $PWD/.*/\(lib/[^ ]*\) .*,\1,p" | sort -u |
            tar -chf apptainer.tar --mode=go=rX "${programs[@]}" etc/apptainer var/apptainer -T -
    )
    mv "$prefix/apptainer.tar" "$APPTAINER"
    rm -r "$prefix"
}

# lab_tests RELEASE BATS-ARGUMENT...
lab_tests() {
    say "lab, $1: ${*:2}"
    tests/lab/boot "$CACHE/$1" bats --tap --print-output-on-failure "${@:2}"
}

# lab RELEASE FILE [BATS FLAG...]
lab() {
    prepare_guest "$1"
    case $2 in
        systemd.bats) LAB_INIT=systemd lab_tests "$@" ;;
        fabric.bats | drain.bats | jobs.bats | recipes.bats) LAB_CLUSTER=yes lab_tests "$@" ;;
        settings.bats) fetch_newer_ucx && lab_tests "$@" ;;
        containers.bats)
            prepare_apptainer
            lab_tests "$@"
            ;;
        packages.bats | slurm-upgrade.bats)
            packages_for_lab
            LAB_FILES=$LAB_PACKAGES lab_tests "$@"
            ;;
        *) lab_tests "$@" ;;
    esac
}

whole_lab() {
    prepare_guest bookworm
    prepare_guest trixie
    fetch_newer_ucx
    prepare_apptainer
    lab_tests bookworm slurm.bats fleet.bats history.bats check.bats prologue.bats torque.bats settings.bats containers.bats configless.bats
    lab_tests trixie slurm.bats
    LAB_INIT=systemd lab_tests bookworm systemd.bats
    LAB_CLUSTER=yes lab_tests bookworm fabric.bats drain.bats
    LAB_CLUSTER=yes lab_tests trixie fabric.bats drain.bats --filter-tags both-guests
}

demo() {
    prepare_guest bookworm
    say 'booting the lab: two Slurm nodes and a Soft-RoCE adapter (about two minutes in all)'
    tests/lab/boot "$CACHE/bookworm" guest/demo
    say 'booting four guests with two rails between them (about two minutes more)'
    LAB_CLUSTER=yes tests/lab/boot "$CACHE/bookworm" guest/demo-fabric
}

bench() {
    prepare_guest bookworm
    need hyperfine jq time
    local status=0
    say 'summary, on this machine'
    tests/bench/summary "$CACHE/bookworm/root/stage/usr/bin/ib-preflight" || status=1
    say 'fabric in simulated jobs of up to 10,000 nodes, on this machine'
    need_build_tools
    quietly cmake -S . -B build/plain
    quietly cmake --build build/plain -j"$(nproc)" --target fabric_scale
    build/plain/tests/fabric_scale || status=1
    say 'the command and the plugin, in the lab (about six minutes)'
    tests/lab/boot "$CACHE/bookworm" guest/bench || status=1
    say 'traffic between nodes, on four guests (about five minutes)'
    LAB_CLUSTER=yes tests/lab/boot "$CACHE/bookworm" guest/bench-fabric || status=1
    return $status
}
