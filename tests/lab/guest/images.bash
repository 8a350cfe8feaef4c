# shellcheck shell=bash
# Images that are made of the guest's own files, for pyxis or for its stand-in, helpers/enter_image.cpp.

IMAGES=/home/alice/.local/share/enroot
STACK=/etc/slurm/plugstack.conf.d
LIBS=/usr/lib/x86_64-linux-gnu

has_real_pyxis() { [[ -e /lab/pyxis && -e /lab/enroot ]]; }

need_real_pyxis() {
    has_real_pyxis || skip 'pyxis and enroot have no package: set PYXIS and ENROOT'
}

# Before Slurm starts, since slurmd makes pyxis's folder.
install_pyxis() {
    local plugin=/usr/lib/lab/spank_pyxis.so
    if has_real_pyxis; then
        cp -r /lab/pyxis /lab/enroot /opt
        ln -s /opt/enroot/bin/* /usr/bin
        touch /etc/{resolv.conf,hostname,localtime}
        mkdir -p /dev/mqueue
        # shellcheck disable=SC2016 # enroot expands it
        echo 'ENROOT_RUNTIME_PATH /tmp/enroot-$(id -u)' >/opt/enroot/etc/enroot/enroot.conf
        plugin=/opt/pyxis/lib/slurm/spank_pyxis.so
    fi
    mkdir -p $STACK
    echo "required $plugin" >$STACK/pyxis.conf
}

# link_as NAME [SETTING...]: the plugin's only line is in that file.
link_as() {
    rm -f $STACK/*ib-preflight.conf
    echo "optional ib_preflight.so timeout=40s ${*:2}" >"$STACK/$1"
}

# The image `good` has a shell, libibverbs and its provider.
make_good_image() {
    local image=$IMAGES/pyxis_good files=(/bin/{sh,ls} "$LIBS"/libibverbs.so.1 "$LIBS"/libibverbs/librxe-rdmav*.so)
    mkdir -p "$image"/{proc,sys,dev,tmp,var,work,root,home/alice}
    { printf '%s\n' "${files[@]}" /etc/libibverbs.d/rxe.driver && ldd /usr/libexec/ib-preflight/launch "${files[@]}" | grep -oP '\s\K/\S+'; } |
        sort -u | xargs cp -L --parents -t "$image"
    touch "$image"/etc/{environment,fstab,passwd,group} "$image/is-the-image"
    chown -R alice: /home/alice/.local
}

# derive NAME SCRIPT: a copy of `good`, in which SCRIPT has run.
derive() {
    cp -a $IMAGES/pyxis_good "$IMAGES/pyxis_$1"
    (cd "$IMAGES/pyxis_$1" && eval "$2")
}

hide_hosts_library() {
    undo mv $LIBS/libibverbs.so.1.hidden $LIBS/libibverbs.so.1
    mv $LIBS/libibverbs.so.1{,.hidden}
}
