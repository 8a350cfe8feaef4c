#!/usr/bin/env bats
# The packages that tools/package.bash has built for the tests. lab/packages.bats installs them.
bats_require_minimum_version 1.5.0

setup_file() {
    cd "$BATS_TEST_DIRNAME/.." || return
    dpkg -x build/lab-files/ib-preflight_*.deb "$BATS_FILE_TMPDIR/deb"
    dpkg -x build/lab-files/ib-preflight-slurm_*.deb "$BATS_FILE_TMPDIR/deb"
}

setup() {
    command_rpm=$(echo build/lab-files/rpms/ib-preflight-[0-9]*.rpm)
    plugin_rpm=$(echo build/lab-files/rpms/ib-preflight-slurm-*.rpm)
    plugin=$(echo "$BATS_FILE_TMPDIR"/deb/usr/lib/*/slurm-wlm/ib_preflight.so)
    programs=("$BATS_FILE_TMPDIR"/deb/usr/{bin/ib-preflight,libexec/ib-preflight/{launch,prologue}})
}

@test "lintian finds no error" {
    lintian --allow-root --fail-on error build/lab-files/*.deb
}

@test "the packages have the version of the command" {
    local version
    version=$("${programs[0]}" --version | cut -d' ' -f2)
    [[ $(dpkg-deb -f build/lab-files/ib-preflight_*.deb Version) == "$version+slurm22.05" ]]
    [[ $(rpm -qp --qf '%{VERSION}-%{RELEASE}' "$command_rpm") == "$version-1.slurm22.05" ]]
}

@test "the rpms hold the documented paths, and nothing under /etc" {
    run -0 rpm -qpl "$command_rpm"
    local path
    for path in bin/ib-preflight libexec/ib-preflight/{launch,prologue,slurm-prolog} share/ib-preflight/ib_preflight.nhc share/man/man5/ib-preflight.conf.5; do
        grep -q "^/usr/$path\(.gz\)\?$" <<<"$output"
    done
    rpm -qpl "$plugin_rpm" | grep -x /usr/lib64/slurm/ib_preflight.so
    run -1 grep -v '^/usr/\|^/var/lib/ib-preflight' < <(rpm -qpl "$command_rpm" "$plugin_rpm")
}

@test "the plugin is tied to its Slurm, and the command needs no scheduler and no libibverbs" {
    rpm -qp --requires "$plugin_rpm" | grep -x 'slurm >= 22.05'
    rpm -qp --conflicts "$plugin_rpm" | grep -x 'slurm >= 22.06'
    run -1 grep -iE 'slurm|torque|verbs' < <(rpm -qp --requires "$command_rpm" && dpkg-deb -f build/lab-files/ib-preflight_*.deb Depends)
}

@test "the Slurm prolog can be run, and names the installed command" {
    local prolog=$BATS_FILE_TMPDIR/deb/usr/libexec/ib-preflight/slurm-prolog
    [[ -x $prolog ]]
    grep -F "'/usr/bin/ib-preflight' " "$prolog"
}

@test "no package runs a script, but for the deb's removal of the history on a purge" {
    [[ -z $(rpm -qp --scripts --triggers "$command_rpm" "$plugin_rpm") ]]
    control_files() { dpkg-deb --ctrl-tarfile "$1" | tar -t | sort | xargs; }
    [[ $(control_files build/lab-files/ib-preflight-slurm_*.deb) == './ ./control ./md5sums' ]]
    [[ $(control_files build/lab-files/ib-preflight_*.deb) == './ ./control ./md5sums ./postrm' ]]
}

@test "removing the rpm removes the history" {
    local root=$BATS_TEST_TMPDIR/root
    rpm --root "$root" --install --nodeps "$command_rpm"
    mkdir -p "$root/var/lib/ib-preflight"
    touch "$root"/var/lib/ib-preflight/history.{json,lock,new}
    rpm --root "$root" --erase --nodeps ib-preflight
    [[ ! -e $root/var/lib/ib-preflight ]]
}

@test "the plugin exports only what Slurm looks for, and loads only libc" {
    run -1 grep -vE ' (plugin_(name|type|version)|spank_plugin_version|slurm_spank_[a-z_]+)$' < <(nm -D --defined-only "$plugin")
    run -1 grep -vE 'lib(c|m)\.so|ld-linux' < <(readelf -d "$plugin" | grep NEEDED)
}

@test "neither the plugin nor the prologue has the judge, the probe or explain's patterns" {
    local file words='ibv_create_cq|which every RDMA program needs|RLIMIT_MEMLOCK too small'
    [[ $(grep -aoE "$words" "${programs[0]}" | sort -u | wc -l) == 3 ]]
    for file in "$plugin" "${programs[2]}"; do run -1 grep -aE "$words" "$file"; done
}

@test "the binaries are hardened" {
    local file
    for file in "$plugin" "${programs[@]}"; do
        run -0 readelf -W -h -l -d --dyn-syms "$file"
        [[ $output == *'DYN ('*GNU_RELRO*BIND_NOW*__stack_chk_fail* ]]
        grep -qE 'GNU_STACK.* RW ' <<<"$output"
    done
}

@test "the portable command needs nothing but glibc 2.17, and runs nothing from where it was built" {
    compgen -G 'build/lab-files/*linux-x86_64.tar.gz' || skip 'it is built only where micromamba is on PATH'
    tar -C "$BATS_TEST_TMPDIR" --strip-components=1 -xf build/lab-files/*linux-x86_64.tar.gz
    run -0 readelf -W -d -V "$BATS_TEST_TMPDIR/ib-preflight"
    [[ $({ grep -oE 'GLIBC_[0-9.]+' <<<"$output" && echo GLIBC_2.17; } | sort -V | tail -n1) == GLIBC_2.17 ]]
    run -1 grep -vE 'NEEDED.*(lib(c|m|dl|pthread|rt)\.so|ld-linux)' < <(grep -E 'NEEDED|RPATH|RUNPATH' <<<"$output")
    run -1 grep -aF "$PWD/build/package/gcc8/bin" "$BATS_TEST_TMPDIR/ib-preflight"
}
