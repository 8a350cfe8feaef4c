# shellcheck shell=bash
# A real Apptainer, without setuid, and images that are made of the guest's own files.

need_apptainer() {
    [[ -e /lab/apptainer.tar ]] || skip 'Apptainer is installed only where micromamba is on PATH'
}

install_apptainer() {
    mkdir /opt/apptainer
    tar -C /opt/apptainer -xf /lab/apptainer.tar --no-same-owner
    ln -s /opt/apptainer/bin/apptainer /usr/bin/apptainer
    touch /etc/{resolv.conf,localtime}
}

# make_image NAME FILE...: the folder /home/alice/NAME, with a shell, these files and the libraries that they need.
make_image() {
    local tree files=(/bin/sh /etc/passwd /etc/group "${@:2}")
    tree=$(mktemp -d)
    { printf '%s\n' "${files[@]}" && ldd /usr/bin/ib-preflight "${files[@]}" 2>/dev/null | grep -oP '\s\K/\S+'; } |
        sort -u | xargs cp -L --parents -t "$tree"
    chmod 755 "$tree"
    apptainer -q build --sandbox "/home/alice/$1" "$tree"
}

# shellcheck disable=SC2034 # for the tests
{
    LIBRARY=(/usr/lib/x86_64-linux-gnu/libibverbs.so.1)
    PROVIDER=(/etc/libibverbs.d/rxe.driver /usr/lib/x86_64-linux-gnu/libibverbs/librxe-rdmav*.so)
}
