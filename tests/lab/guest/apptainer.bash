# shellcheck shell=bash
# A real Apptainer, without setuid, and images that are made of the guest's own files.

need_apptainer() {
    [[ -e /lab/files/apptainer.tar ]] || skip 'Apptainer is installed only where micromamba is on PATH'
}

install_apptainer() {
    mkdir /opt/apptainer
    tar -C /opt/apptainer -xf /lab/files/apptainer.tar --no-same-owner
    ln -s /opt/apptainer/bin/apptainer /usr/bin/apptainer
    modprobe fuse
    chmod 666 /dev/fuse
    touch /etc/resolv.conf
}

# make_image NAME FILE...: /home/alice/NAME.sif, with a shell, these files and the libraries that they need.
make_image() {
    local tree files=(/bin/sh "${@:2}")
    tree=$(mktemp -d)
    { printf '%s\n' "${files[@]}" && ldd /usr/bin/ib-preflight "${files[@]}" 2>/dev/null | grep -oP '\s\K/\S+'; } |
        sort -u | xargs cp -L --parents -t "$tree"
    chmod 755 "$tree"
    PATH=/opt/apptainer/bin:$PATH apptainer -q build --mksquashfs-args '-noI -noD -noF' "/home/alice/$1.sif" "$tree"
}

# shellcheck disable=SC2034 # for the tests
{
    LIBRARY=(/usr/bin/ibv_devices)
    PROVIDER=(/etc/libibverbs.d/rxe.driver /usr/lib/x86_64-linux-gnu/libibverbs/librxe-rdmav*.so)
}
