# shellcheck shell=bash
# What goes into dist/, and the checks on it that need no guest.

WORK=$PWD/build/package

source_tarball() {
    sources | tar -czf "$WORK/ib-preflight-$VERSION.tar.gz" --owner=0 --group=0 --transform="s,^,ib-preflight-$VERSION/,S" -T -
}

debs() {
    say 'Debian packages'
    tar -C "$WORK" -xf "$WORK/ib-preflight-$VERSION.tar.gz"
    (
        cd "$WORK/ib-preflight-$VERSION" || exit
        cp -r packaging/debian .
        DEB_BUILD_OPTIONS="noautodbgsym parallel=$(nproc)" quietly dpkg-buildpackage -b --no-sign
    )
    cp "$WORK"/*.deb dist
}

source_rpm() {
    say 'source rpm'
    quietly rpmbuild -bs --nodeps --define "_topdir $WORK/rpm" --define "_sourcedir $WORK" --define "_srcrpmdir $PWD/dist" \
        --define '_buildhost ib-preflight' packaging/ib-preflight.spec
}

# Everything is compiled with GCC 8, as on RHEL 8; the command is then packed.
portable() {
    if ! command -v micromamba >/dev/null; then
        say 'skipped: GCC 8 and the portable command need micromamba on PATH'
        return
    fi
    say 'GCC 8, and the portable command'
    local tools=$CACHE/gcc8 headers=$PWD/build/gcc8/include folder=$WORK/ib-preflight-$VERSION-linux-x86_64 library
    [[ -e $tools/bin/x86_64-conda-linux-gnu-g++ ]] ||
        quietly micromamba create -y -p "$tools" --override-channels -c conda-forge gxx_linux-64=8.5 sysroot_linux-64=2.17
    # Only these of the machine's headers, since the C library's must be those of glibc 2.17.
    mkdir -p "$headers"
    ln -sfn /usr/include/{CLI,infiniband,nlohmann,rdma,slurm} "$headers"
    local flags=(-DCMAKE_CXX_COMPILER="$tools/bin/x86_64-conda-linux-gnu-g++" -DBUILD_TESTING=OFF
        -D{CLI11,JSON,VERBS,Slurm}_INCLUDE_DIR="$headers")
    build gcc8 "${flags[@]}" -DCMAKE_DISABLE_FIND_PACKAGE_Slurm=OFF
    build gcc8 -DCMAKE_DISABLE_FIND_PACKAGE_Slurm=ON

    install -D -s -t "$folder" build/gcc8/cli/ib-preflight
    # This compiler writes its own folder into what it links.
    quietly patchelf --remove-rpath "$folder/ib-preflight"
    cp LICENSE build/gcc8/docs/man/ib-preflight.1 "$folder"
    for library in libcli11-dev nlohmann-json3-dev; do
        install -D -m 644 "/usr/share/doc/$library/copyright" "$folder/licences/${library%-dev}"
    done
    tar -C "$WORK" -czf "dist/${folder##*/}.tar.gz" --owner=0 --group=0 "${folder##*/}"
}

package() {
    need_build_tools
    need build-essential debhelper rpm patchelf
    rm -rf "$WORK" dist
    mkdir -p "$WORK" dist
    source_tarball
    debs
    source_rpm
    portable
    ls -1 dist
}

# Debian's toolchain makes these unfit for RHEL, so they are for the tests and stay out of dist/.
binary_rpms() {
    say 'rpms, from the source rpm'
    quietly rpmbuild --rebuild --nodeps --define "_topdir $WORK/rpm" --define 'optflags -O0' dist/*.src.rpm
    install -D -m 644 -t build/lab-files/rpms "$WORK"/rpm/RPMS/*/*.rpm
}

# The debs of release 1.0, to upgrade from. They are built once, and only where git has that commit.
first_release() {
    local commit=d6ed877 folder=$CACHE/release-1.0
    git cat-file -e $commit 2>/dev/null || return 0
    if ! compgen -G "$folder/ib-preflight-slurm_*.deb" >/dev/null; then
        say 'release 1.0'
        need libcap-dev
        mkdir -p "$folder/source"
        git archive $commit | tar -C "$folder/source" -x
        (
            cd "$folder/source" || exit
            cp -r packaging/debian .
            DEB_BUILD_OPTIONS="noautodbgsym noopt parallel=$(nproc)" quietly dpkg-buildpackage -b --no-sign
        )
        rm -r "$folder/source"
    fi
    install -D -m 644 -t build/lab-files/1.0 "$folder"/*.deb
}

# Debian's own packages of the two guests' Slurm releases, to upgrade from one to the other.
slurm_debs() {
    local release folder apt
    for release in bookworm trixie; do
        folder=$CACHE/slurm-debs/$release
        ! compgen -G "$folder/*.deb" >/dev/null || continue
        say "Slurm's packages from $release"
        rm -rf "$folder"
        mkdir -p "$folder/apt/partial"
        # With that guest's sources and keys, and nothing written into its tree.
        apt=(apt-get -o "Dir=$CACHE/$release/root" -o "Dir::State::lists=$folder/apt" -o "Dir::Cache=$folder/apt" -o APT::Sandbox::User=root)
        quietly "${apt[@]}" update
        (cd "$folder/apt" && quietly "${apt[@]}" download slurmd slurmctld slurm-client slurm-wlm-basic-plugins)
        mv "$folder"/apt/*.deb "$folder"
        rm -r "$folder/apt"
    done
    cp -r "$CACHE/slurm-debs" build/lab-files
}

# As an administrator would without packages. The result is tried in the lab, beside dist/.
install_from_source() {
    say 'a plain build of a clone, under another prefix'
    git clone -q "file://$PWD" "$WORK/clone"
    quietly cmake -S "$WORK/clone" -B "$WORK/clone/build" -DCMAKE_INSTALL_PREFIX=/opt/ib-preflight -DBUILD_TESTING=OFF -DCMAKE_BUILD_TYPE=None
    quietly cmake --build "$WORK/clone/build" -j"$(nproc)"
    DESTDIR=$WORK/prefix quietly cmake --install "$WORK/clone/build" --strip
    DESTDIR=$WORK/prefix quietly cmake --install "$WORK/clone/build" --strip --prefix /opt/moved
    tar -C "$WORK/prefix" -cf build/lab-files/prefixes.tar opt
}

# All that the tests of the packages install, in build/lab-files.
packages_for_lab() {
    package
    rm -rf build/lab-files
    mkdir -p build/lab-files
    cp dist/* build/lab-files
    binary_rpms
    first_release
    install_from_source
}

test_packages() {
    need bats lintian
    packages_for_lab
    slurm_debs
    say 'lintian, the rpms, and what the binaries need'
    bats --tap --print-output-on-failure tests/packages.bats
    LAB_FILES=build/lab-files lab_tests bookworm packages.bats
    LAB_FILES=build/lab-files lab_tests trixie slurm-upgrade.bats
}
