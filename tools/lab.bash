# shellcheck shell=bash
# The lab, seen from the host.

need_lab_tools() {
    need_build_tools
    need mmdebstrap debian-archive-keyring qemu-system-x86 e2fsprogs rsync
}

# Leaves the guest, and the checkout built for it, where tests/lab/boot finds them.
prepare_guest() {
    need_lab_tools
    tests/lab/make-guest "$1" "$CACHE/$1" &
    [[ $1 != bookworm ]] || build_plain lab
    wait $!
    if [[ $1 == bookworm ]]; then
        rm -rf build/stage
        DESTDIR=build/stage quietly cmake --install build/plain --strip
        DESTDIR=build/stage quietly cmake --install build/plain --component lab
        tar -C build/stage -cf "$CACHE/$1/product.tar" usr
    else
        tests/lab/build-for-guest "$CACHE/$1"
    fi
}

# For settings.bats, which skips its test of this release if it cannot be had.
fetch_newer_ucx() {
    export NEWER_UCX=$CACHE/ucx-1.22.tar
    [[ ! -e $NEWER_UCX ]] && command -v micromamba >/dev/null || return 0
    quietly micromamba create -y -p "$CACHE/ucx" --override-channels -c conda-forge --no-deps ucx=1.22 rdma-core || return 0
    (cd "$CACHE" && tar -cf "$NEWER_UCX.part" ucx/bin/ucx_info ucx/lib/{libuc?,libibverbs,ucx/libuct_ib,libibverbs/librxe-*}.so*)
    mv "$NEWER_UCX.part" "$NEWER_UCX"
    rm -r "$CACHE/ucx"
}

# The tests that need NCCL are skipped without it. Holes replace 700 MB of code for GPUs, which is never read.
fetch_nccl() {
    local prefix=$CACHE/nccl-prefix
    export NCCL=$CACHE/nccl-2.32.tar
    [[ ! -e $NCCL ]] && command -v micromamba >/dev/null || return 0
    quietly micromamba create -y -p "$prefix" --override-channels -c conda-forge --no-deps nccl=2.32 libstdcxx libgcc || return 0
    (
        cd "$prefix" || exit
        mkdir nccl
        cp -L lib/{libnccl.so.2,libstdc++.so.6,libgcc_s.so.1} nccl
        strip nccl/lib{stdc++,gcc_s}.so.*
        nm nccl/libnccl.so.2 | awk '$3 == "ncclNetIb" { print $1 }' >nccl/ncclNetIb
        objdump -h nccl/libnccl.so.2 | awk '$2 ~ /fatbin$|^\.debug_/ { print $6, $3 }' | while read -r offset size; do
            fallocate --punch-hole --offset $((16#$offset)) --length $((16#$size)) nccl/libnccl.so.2
        done
        tar -cf nccl.tar --sparse --mode=go=rX nccl
    )
    mv "$prefix/nccl.tar" "$NCCL"
    rm -r "$prefix"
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
    tests/lab/boot "$CACHE/$1" bats --tap --timing --print-output-on-failure "${@:2}"
}

# lab RELEASE FILE [BATS FLAG...]
lab() {
    prepare_guest "$1"
    fetch_nccl
    case $2 in
        systemd.bats) LAB_INIT=systemd lab_tests "$@" ;;
        fabric.bats | drain.bats | jobs.bats | strict.bats | recipes.bats) LAB_CLUSTER=yes lab_tests "$@" ;;
        failure.bats | networks.bats) LAB_CLUSTER=yes LAB_MINUTES=120 lab_tests "$@" ;;
        settings.bats) fetch_newer_ucx && lab_tests "$@" ;;
        containers.bats)
            prepare_apptainer
            lab_tests "$@"
            ;;
        packages.bats | slurm-upgrade.bats)
            prepare_whole_lab
            packages_for_lab
            LAB_FILES=$LAB_PACKAGES lab_tests "$@"
            ;;
        upgrade.bats)
            prepare_whole_lab
            packages_for_lab
            upgrade_lab "${@:3}"
            ;;
        *) lab_tests "$@" ;;
    esac
}

prepare_bookworm_lab() {
    prepare_guest bookworm
    fetch_newer_ucx
    fetch_nccl
    prepare_apptainer
}

prepare_whole_lab() {
    prepare_bookworm_lab
    prepare_guest trixie
}

# These two take flags for bats. Every boot is tried, and they fail if any did.

bookworm_lab() {
    local status=0
    lab_tests bookworm "$@" {history,slurm,agreement,fleet,check,prologue,torque,settings,explain,containers,images,configless}.bats || status=1
    LAB_INIT=systemd lab_tests bookworm "$@" systemd.bats || status=1
    LAB_CLUSTER=yes LAB_MINUTES=180 lab_tests bookworm "$@" {fabric,recipes,jobs,strict,drain,failure,networks}.bats || status=1
    return $status
}

trixie_lab() {
    local status=0 tags=both-guests
    [[ $* != *'!long'* ]] || tags+=',!long'
    lab_tests trixie "$@" {slurm,images}.bats || status=1
    LAB_CLUSTER=yes LAB_MINUTES=60 lab_tests trixie --filter-tags "$tags" {fabric,jobs,strict,drain,failure}.bats || status=1
    return $status
}

demo() {
    prepare_guest bookworm
    say 'booting the lab: two Slurm nodes and a Soft-RoCE adapter (about a minute)'
    tests/lab/boot "$CACHE/bookworm" guest/demo
    say 'booting four guests with two rails between them (about two minutes more)'
    LAB_CLUSTER=yes tests/lab/boot "$CACHE/bookworm" guest/demo-fabric
}

bench() {
    prepare_guest bookworm
    need hyperfine jq time
    local status=0
    export LAB_HARDENED=yes
    build_plain fabric_scale fragments
    say 'summary, on this machine'
    tests/bench/summary build/plain/cli/ib-preflight || status=1
    say 'explain, on this machine'
    tests/bench/explain build/plain/cli/ib-preflight build/plain/tests/fragments || status=1
    say 'fabric in simulated jobs of up to 10,000 nodes, on this machine'
    build/plain/tests/fabric_scale || status=1
    say 'the command and the plugin, in the lab (about seven minutes)'
    tests/lab/boot "$CACHE/bookworm" guest/bench || status=1
    say 'traffic between nodes, on four guests (about five minutes)'
    LAB_CLUSTER=yes tests/lab/boot "$CACHE/bookworm" guest/bench-fabric || status=1
    say 'strict, on four guests (about four minutes)'
    LAB_CLUSTER=yes tests/lab/boot "$CACHE/bookworm" guest/bench-strict || status=1
    return $status
}
