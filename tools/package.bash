# shellcheck shell=bash
# What goes into dist/, and the same packages as the tests install them.

WORK=$PWD/build/package
LAB_PACKAGES=$PWD/build/lab-files

source_tarball() {
    sources | tar -czf "$WORK/ib-preflight-$VERSION.tar.gz" --owner=0 --group=0 --transform="s,^,ib-preflight-$VERSION/,S" -T -
}

# build_debs SOURCE-FOLDER: leaves them in the folder above it.
build_debs() (
    cd "$1" || exit
    cp -r packaging/debian .
    DEB_BUILD_OPTIONS="noautodbgsym parallel=$(nproc) ${DEB_BUILD_OPTIONS-}" quietly dpkg-buildpackage -b --no-sign
)

debs() {
    say 'Debian packages'
    tar -C "$WORK" -xf "$WORK/ib-preflight-$VERSION.tar.gz"
    build_debs "$WORK/ib-preflight-$VERSION"
    cp "$WORK"/*.deb "$1"
}

source_rpm() {
    say 'source rpm'
    quietly rpmbuild -bs --nodeps --define "_topdir $WORK/rpm" --define "_sourcedir $WORK" --define "_srcrpmdir $1" \
        --define '_buildhost ib-preflight' packaging/ib-preflight.spec
}

# Everything is compiled with GCC 8, as on RHEL 8; the command is then packed.
portable() {
    if ! command -v micromamba >/dev/null; then
        say 'skipped: GCC 8 and the portable command need micromamba on PATH'
        return
    fi
    say 'GCC 8, and the portable command'
    local tools=$CACHE/gcc8 headers=$WORK/gcc8/include folder=$WORK/ib-preflight-$VERSION-linux-x86_64 library
    [[ -e $tools/bin/x86_64-conda-linux-gnu-g++ ]] ||
        quietly micromamba create -y -p "$tools" --override-channels -c conda-forge gxx_linux-64=8.5 sysroot_linux-64=2.17
    # Only these of the machine's headers, since the C library's must be those of glibc 2.17.
    mkdir -p "$headers"
    ln -sfn /usr/include/{CLI,infiniband,nlohmann,rdma,slurm} /usr/lib/*/pmix2/include/pmix* "$headers"
    mkdir -p "$headers/sys"
    ln -sfn /usr/include/sys/capability.h "$headers/sys"
    # Left to itself, the build would look for Slurm's programs beside those headers.
    build package/gcc8 -DCMAKE_CXX_COMPILER="$tools/bin/x86_64-conda-linux-gnu-g++" -DBUILD_TESTING=OFF \
        -D{CAP,CLI11,JSON,PMIX,VERBS,Slurm}_INCLUDE_DIR="$headers" -DCAP_LIBRARY="$(g++ -print-file-name=libcap.a)" -DIBP_SCANCEL=/usr/bin/scancel
    # This compiles one file again, so that --version names no plugin.
    build package/gcc8 -DCMAKE_DISABLE_FIND_PACKAGE_Slurm=ON

    install -D -s -t "$folder" "$WORK/gcc8/cli/ib-preflight"
    # This compiler writes its own folder into what it links.
    quietly patchelf --remove-rpath "$folder/ib-preflight"
    cp LICENSE "$WORK/gcc8/docs/man/ib-preflight.1" "$folder"
    for library in libcap-dev libcli11-dev nlohmann-json3-dev; do
        install -D -m 644 "/usr/share/doc/$library/copyright" "$folder/licences/${library%-dev}"
    done
    tar -C "$WORK" -czf "$1/${folder##*/}.tar.gz" --owner=0 --group=0 "${folder##*/}"
}

# packages_into FOLDER
packages_into() {
    need_build_tools
    need build-essential debhelper rpm patchelf
    rm -rf "$WORK" "$1"
    mkdir -p "$WORK" "$1"
    source_tarball
    debs "$1"
    source_rpm "$1"
    portable "$1"
}

package() {
    packages_into "$PWD/dist"
    ls -1 dist
}

# Debian's toolchain makes these unfit for RHEL, so they are for the tests and stay out of dist/.
binary_rpms() {
    say 'rpms, from the source rpm'
    quietly rpmbuild --rebuild --nodeps --define "_topdir $WORK/rpm" "$LAB_PACKAGES"/*.src.rpm
    install -D -m 644 -t "$LAB_PACKAGES/rpms" "$WORK"/rpm/RPMS/*/*.rpm
}

# As an administrator would without packages. The debs' build is used again, to save time.
install_from_source() {
    say 'cmake --install, under other prefixes'
    local build
    build=$(echo "$WORK/ib-preflight-$VERSION"/obj-*)
    quietly cmake "$build" -DCMAKE_INSTALL_PREFIX=/opt/ib-preflight -DCMAKE_INSTALL_LIBDIR=lib
    quietly cmake --build "$build" -j"$(nproc)"
    DESTDIR=$WORK/prefix quietly cmake --install "$build" --strip
    DESTDIR=$WORK/prefix quietly cmake --install "$build" --strip --prefix /opt/moved
    tar -C "$WORK/prefix" -cf "$LAB_PACKAGES/prefixes.tar" opt
}

# The debs of the last release, to upgrade from. They are built once, and only where git has that commit.
last_release() {
    local commit=1a6ed59 folder=$CACHE/release-1.1
    git cat-file -e $commit 2>/dev/null || return 0
    if ! compgen -G "$folder/ib-preflight-slurm_*.deb" >/dev/null; then
        say 'release 1.1'
        mkdir -p "$folder/source"
        git archive $commit | tar -C "$folder/source" -x
        CXXFLAGS=-O0 CPPFLAGS='' build_debs "$folder/source"
        rm -r "$folder/source"
    fi
    install -D -m 644 -t "$LAB_PACKAGES/1.1" "$folder"/*.deb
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
    cp -r "$CACHE/slurm-debs" "$LAB_PACKAGES"
}

# All that the tests of the packages install. It is not optimised, and so stays out of dist/.
packages_for_lab() (
    export CMAKE_BUILD_TYPE=None CXXFLAGS=-O0 CPPFLAGS='' DEB_BUILD_OPTIONS=noopt
    # The debs and the rpms compile the same files.
    need ccache
    export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_DIR=$WORK/ccache CCACHE_BASEDIR=$WORK CCACHE_SLOPPINESS=locale
    packages_into "$LAB_PACKAGES"
    binary_rpms
    install_from_source
    slurm_debs
)

inspect_packages() {
    need bats lintian
    say 'lintian, the rpms, and what the binaries need'
    bats --tap --print-output-on-failure tests/packages.bats
}

upgrade_lab() {
    last_release
    cp -r tests/stored "$LAB_PACKAGES"
    LAB_FILES=$LAB_PACKAGES lab_tests bookworm upgrade.bats "$@"
}

packages_lab() {
    local status=0
    LAB_FILES=$LAB_PACKAGES lab_tests bookworm packages.bats || status=1
    LAB_FILES=$LAB_PACKAGES lab_tests trixie slurm-upgrade.bats || status=1
    return $status
}
