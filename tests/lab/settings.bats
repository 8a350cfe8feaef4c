#!/usr/bin/env bats
# The job's own settings. Each row of a table is put both to the command and to the real library,
# and the two must agree. What the command advises must then work with that library.
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; `run` sets stderr
load guest/testing
load guest/mpi

setup_file() {
    add_adapter 1
    ip link add bare0 type dummy
    [[ ! -e /lab/ucx.tar ]] || tar -C /opt -xf /lab/ucx.tar
}

teardown_file() {
    rdma link delete rxe1
    ip link delete lab1
    ip link delete bare0
}

setup() {
    start_clean
    prlimit --pid $$ --memlock=unlimited
}

check() { as alice env "$@" ib-preflight --format=json; }

# write FILE LINE...
write() {
    undo rm -f "$1"
    mkdir -p "$(dirname "$1")"
    printf '%b\n' "${@:2}" >"$1"
}

# Each of these takes assignments, and says what the library makes of them: `works`, `partly` if
# it complains of a device but has another, or `fails` if it is left without RDMA or cannot start.

ucx_says() {
    local said
    said=$(as alice env "$@" "${UCX_INFO:-ucx_info}" -u t -p -w 2>&1)
    if [[ $said == *ERROR* ]] || ! grep -qE 'flags -. +[a-z_]+/rxe' <<<"$said"; then
        echo fails
    elif grep -q 'network device.* not available' <<<"$said"; then
        echo partly
    else
        echo works
    fi
}

# It comes with a newer libibverbs, which has to be told where its provider is.
newer_ucx_says() { UCX_INFO=/opt/ucx/bin/ucx_info ucx_says RDMAV_DRIVERS=/opt/ucx/lib/libibverbs/librxe "$@"; }

libfabric_says() {
    if as alice env "$@" fi_info -t FI_EP_MSG 2>&1 | grep -q '^provider: verbs'; then echo works; else echo fails; fi
}

open_mpi_runs() {
    as alice env "$@" mpirun --oversubscribe -n 2 /usr/lib/lab/allreduce one </dev/null &>/tmp/mpi.out
}

open_mpi_over_tcp_says() { if open_mpi_runs "$@"; then echo works; else echo fails; fi; }

open_mpi_says() {
    local before
    before=$(packets_sent)
    if open_mpi_runs "${MPI_ENVIRONMENT[@]}" "$@" && (($(packets_sent) > before)); then echo works; else echo fails; fi
}

# Reads rows of "ANSWER CODE ASSIGNMENT...", where the code is "-" for silence.
agree() {
    local answer code row said advice wrong=0
    local -A tried=()
    while read -r answer code row; do
        eval "row=($row)"
        said=$("$1" "${row[@]}" </dev/null)
        output=$(check "${row[@]}" </dev/null)
        if [[ "$said $(codes)" != "$answer ${code#-}" ]]; then
            echo "${row[*]}: expected '$answer $code', but the library $said and the command says '$(codes)'"
            wrong=1
        fi
        [[ $code != - && $said != works ]] || continue
        advice=$(finding "$code" command)
        [[ -z ${tried[$advice]-} ]] || continue
        tried[$advice]=1
        (
            export "${row[@]}"
            eval "$advice"
            equal "${row[*]}; $advice: $("$1" </dev/null)" "${row[*]}; $advice: works"
        ) || wrong=1
    done
    return $wrong
}

values_of_every_ucx() {
    cat <<'ROWS'
works  -                  UCX_NET_DEVICES=all
works  -                  UCX_NET_DEVICES=rxe0:1,rxe1:1
works  -                  UCX_NET_DEVICES=lab0,rxe1:1
partly env-no-such-device UCX_NET_DEVICES=rxe0:1,mlx5_0:1
partly env-no-such-device UCX_NET_DEVICES=rxe0:1,eth7
partly env-no-such-device 'UCX_NET_DEVICES=rxe0:1, rxe1:1'
fails  env-disables-rdma  UCX_NET_DEVICES=rxe0:2
fails  env-disables-rdma  UCX_NET_DEVICES=rxe
fails  env-disables-rdma  UCX_NET_DEVICES=lab0
fails  env-disables-rdma  UCX_NET_DEVICES=
fails  env-disables-rdma  'UCX_NET_DEVICES=rxe[2-3]:1'
works  -                  UCX_TLS=ib
works  -                  UCX_TLS=rc,sm,self
works  -                  UCX_TLS=dc,ud_v
works  -                  'UCX_TLS=\ud_verbs'
works  -                  UCX_TLS=^tcp,dc
fails  env-disables-rdma  UCX_TLS=dc,self,sm
fails  env-disables-rdma  UCX_TLS=rc_x,ud_x,self,sm
fails  env-disables-rdma  UCX_TLS=RC,self,sm
fails  env-disables-rdma  'UCX_TLS=\rc,self,sm'
fails  env-disables-rdma  UCX_TLS=ud:aux,self,sm
fails  env-disables-rdma  UCX_TLS=all,cuda
fails  env-disables-rdma  UCX_TLS=^ib
fails  env-disables-rdma  UCX_TLS=^rc,ud
works  -                  UCX_IB_GID_INDEX=1
works  -                  UCX_IB_GID_INDEX=auto
fails  env-bad-gid        UCX_IB_GID_INDEX=3
fails  env-bad-gid        UCX_IB_GID_INDEX=-1
fails  env-bad-gid        UCX_IB_GID_INDEX=one
works  -                  UCX_IB_PKEY=0x12
fails  env-bad-pkey       UCX_IB_PKEY=12
ROWS
}

# bats test_tags=long
@test "the command agrees with UCX 1.13" {
    agree ucx_says < <(values_of_every_ucx)
    agree ucx_says <<'ROWS'
fails  env-disables-rdma  UCX_NET_DEVICES=rxe0
partly env-no-such-device UCX_NET_DEVICES=rxe0,rxe1:1
fails  -                  'UCX_NET_DEVICES=rxe[0-1]:1'
fails  -                  UCX_NET_DEVICES=^rxe0:1
ROWS
}

@test "the command agrees with UCX 1.22, and says from which release a bare name works" {
    [[ -e /opt/ucx ]] || skip 'it comes from conda-forge, and micromamba was not on the PATH or could not get it'
    has "$(/opt/ucx/bin/ucx_info -v)" 1.22
    agree newer_ucx_says < <(values_of_every_ucx)
    agree newer_ucx_says <<'ROWS'
works  env-disables-rdma  UCX_NET_DEVICES=rxe0
works  -                  'UCX_NET_DEVICES=rxe[0-1]:1'
works  -                  UCX_NET_DEVICES=^rxe0:1
ROWS
    run -0 check UCX_NET_DEVICES=rxe0
    has "$(finding env-disables-rdma message)" 'up to UCX 1.20' 'works from 1.21'
    equal "$(finding env-disables-rdma command)" 'export UCX_NET_DEVICES=rxe0:1'
}

@test "the command reads ucx.conf as UCX does" {
    write /home/alice/ucx.conf '\xef\xbb\xbf# from Windows\r' 'UCX_TLS = tcp,self ; for now\r'
    write /var/tmp/site/ucx.conf '[any]' 'UCX_TLS: rc,self'
    write /var/tmp/other/ucx.conf 'UCX_TLS=rc' '[other machines]' 'CPU vendor=None' 'UCX_TLS=tcp'
    write /var/tmp/work/ucx.conf 'UCX_TLS=rc' '  sm,self'
    cd /
    # This UCX obeys a section for other machines and newer ones do not, so the command is silent on it.
    agree ucx_says <<'ROWS'
fails  env-disables-rdma  A=1
works  -                  UCX_TLS=all
works  -                  HOME=/nonexistent
works  -                  UCX_CONFIG_DIR=/var/tmp/site
fails  -                  UCX_CONFIG_DIR=/var/tmp/other
ROWS
    cd /var/tmp/work
    agree ucx_says <<<'fails env-disables-rdma UCX_CONFIG_DIR=/var/tmp/site'
    has "$(finding env-disables-rdma message)" '(/var/tmp/work/ucx.conf:2)'
}

@test "the command agrees with libfabric" {
    agree libfabric_says <<'ROWS'
works  -                     FI_PROVIDER=VERBS
works  -                     FI_PROVIDER=efa,verbs
works  -                     FI_PROVIDER=^tcp
fails  env-disables-rdma     FI_PROVIDER=tcp
fails  env-disables-rdma     FI_PROVIDER=efa
fails  env-disables-rdma     FI_PROVIDER=ofi_rxm
fails  env-disables-rdma     FI_PROVIDER=^verbs
fails  env-disables-rdma     'FI_PROVIDER=tcp, verbs'
works  -                     FI_VERBS_IFACE=lab
fails  env-no-such-interface FI_VERBS_IFACE=rxe0
fails  env-no-such-interface FI_VERBS_IFACE=bare0
ROWS
}

@test "the command agrees with Open MPI" {
    agree open_mpi_says <<'ROWS'
works  -                 OMPI_MCA_pml=ucx OMPI_MCA_btl_tcp_if_include=eth7
fails  env-disables-rdma OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self
ROWS
    agree open_mpi_over_tcp_says <<'ROWS'
works  -                     OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=192.0.2.0/24
fails  env-no-such-interface OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=lab0,eth7
ROWS
}

@test "a GID index is held against the live table, also once the address has moved" {
    run -0 check NCCL_IB_GID_INDEX=0
    has "$(finding env-bad-gid message)" 'link-local on rxe0:1, rxe1:1'
    equal "$(finding env-bad-gid command)" 'export NCCL_IB_GID_INDEX=1'

    ip address add 192.0.2.9/32 dev lab1
    ip address delete 192.0.2.2/32 dev lab1
    eventually grep -qx '0000\(:0000\)*' /sys/class/infiniband/rxe1/ports/1/gids/1
    agree ucx_says <<<'fails env-bad-gid UCX_NET_DEVICES=rxe1:1 UCX_IB_GID_INDEX=1'
    equal "$(finding env-bad-gid command)" 'export UCX_IB_GID_INDEX=2'
    run -0 check NCCL_IB_GID_INDEX=1
    equal "$(finding env-bad-gid command)" 'unset NCCL_IB_GID_INDEX'

    undo ip address add 192.0.2.2/32 dev lab1
    ip address delete 192.0.2.9/32 dev lab1
    eventually grep -qx '0000\(:0000\)*' /sys/class/infiniband/rxe1/ports/1/gids/2
    run -0 check NCCL_IB_HCA=rxe NCCL_IB_PKEY=0x8001
    equal "$(codes)" env-no-such-device,env-bad-pkey
    equal "$(finding env-no-such-device command)" "export NCCL_IB_HCA='=rxe0:1'"
}

@test "NCCL's own choice of interface is judged on a GPU node, when a user asks" {
    undo ip link delete ibmc0
    ip link add ibmc0 type dummy
    ip address add 169.254.3.1/24 dev ibmc0
    ip link set ibmc0 up
    run -0 check
    equal "$(codes)" ''
    write /dev/nvidiactl ''
    run -0 --separate-stderr as alice ib-preflight run -- true
    has "$stderr" 'start over ibmc0' '[env-no-such-interface]' "export NCCL_SOCKET_IFNAME='=lab0'"
    start_slurm
    plugstack optional
    run -0 as alice srun -w n1 --ib-preflight=strict true
    equal "$output" ''
}

@test "a launch reads the files that its job would, as the user" {
    start_slurm
    plugstack optional
    write /etc/nccl.conf '# site' NCCL_IB_DISABLE=1
    write /home/alice/.nccl.conf NCCL_SOCKET_IFNAME=eth2
    write /var/tmp/work/ucx.conf UCX_NET_DEVICES=rxe1:1
    write /home/alice/ucx.conf UCX_TLS=dc,self,sm
    run -0 as alice srun -w n1 --chdir=/var/tmp/work --ib-preflight=strict true
    has "$output" 'NCCL_IB_DISABLE=1 (/etc/nccl.conf:2)' '(/home/alice/.nccl.conf:1)' '(/home/alice/ucx.conf:1)' \
        '(/var/tmp/work/ucx.conf:1) leaves UCX no active RDMA port: rxe1:1 is hidden'

    chmod 600 /home/alice/.nccl.conf
    run -0 as alice env NCCL_IB_DISABLE= UCX_TLS=rc srun -w n1 --ib-preflight=strict true
    equal "$output" ''
    run -0 ib-preflight --format=json --user alice
    equal "$(jq -r '[.findings[] | select(.code | startswith("env-")) | .subject] | join(" ")' <<<"$output")" \
        'NCCL_IB_DISABLE UCX_TLS'
    run -0 ib-preflight health
    lacks "$output" env-
}

@test "the check of a whole job, and fabric, judge the job's settings on every node" {
    start_slurm
    plugstack optional whole_job=nodes
    write /var/tmp/work/ucx.conf UCX_TLS=dc,self,sm
    undo rm -f /home/alice/whole.out
    as alice env NCCL_SOCKET_IFNAME=eth2 sbatch -N2 --chdir=/var/tmp/work --ib-preflight=strict \
        -o /home/alice/whole.out --wrap 'ib-preflight fabric --format=json; echo ended'
    eventually grep -qx ended whole.out
    has "$(<whole.out)" n{1,2}': warning: NCCL_SOCKET_IFNAME=eth2' n{1,2}': warning: UCX_TLS=dc,self,sm (/var/tmp/work/ucx.conf:1)'
    output=$(grep '^{' whole.out)
    equal "$(finding env-no-such-interface nodes) $(finding env-disables-rdma nodes)" 'n[1-2] n[1-2]'
}

# Mounts a file system whose server never answers, and keeps it so in the background.
hang_folder() {
    modprobe fuse
    mkdir -p "$1"
    detached bash -c 'exec 7<>/dev/fuse
        mount -i -c -t fuse -o fd=7,rootmode=40000,user_id=0,group_id=0,allow_other hung "$1"
        sleep infinity &
        echo $! >/run/lab/fuse.pid' - "$1"
    undo umount -c -l "$1"
    undo kill "$(</run/lab/fuse.pid)"
}

@test "a home folder that hangs refuses no job, and hides no variable" {
    start_slurm
    plugstack optional
    hang_folder /run/lab/hung
    run -124 timeout 1 cat /run/lab/hung/ucx.conf
    # The folder may hold a file that overrides this one.
    write /etc/nccl.conf NCCL_IB_DISABLE=1
    export NCCL_IB_GID_INDEX=7
    run -0 as alice env HOME=/run/lab/hung srun -w n1 --ib-preflight=strict echo ran
    has "$output" ran '[env-bad-gid]'
    lacks "$output" NCCL_IB_DISABLE
    rm /etc/nccl.conf
    run -0 as alice env HOME=/run/lab/hung ib-preflight run --mode strict -- sh -c 'exec ps -o comm= --ppid $$ -p $$'
    has "$output" '[env-bad-gid]'
    equal "${lines[-1]}" ps

    undo rm /home/alice/.nccl.conf
    mkfifo /home/alice/.nccl.conf
    run -0 check
    equal "$(codes)" env-bad-gid
}

@test "run tells warnings in every mode that checks" {
    local mode
    for mode in observe fix strict; do
        run -0 as alice env FI_PROVIDER=tcp ib-preflight run --mode $mode -- echo ran
        has "$output" 'warning: FI_PROVIDER=tcp' ran
    done
    run -0 as alice env FI_PROVIDER=tcp ib-preflight run --mode off -- echo ran
    equal "$output" ran
}

@test "run says when a RoCE node's container lacks the provider" {
    undo umount /etc/libibverbs.d
    mount -t tmpfs tmpfs /etc/libibverbs.d
    run -0 as alice ib-preflight run -- echo ran
    equal "$output" ran
    run -0 limited 65536 as alice env container=podman ib-preflight run -- echo ran
    has "$output" '[provider-missing]' ran
}
