#!/usr/bin/env bats
# The plugin's check inside an image: under real pyxis and enroot if the lab has them, and otherwise
# under a stand-in that enters the image in the same hook.
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; `run` sets stderr
load guest/testing
load guest/images

setup_file() {
    install_pyxis
    start_slurm
    make_good_image
    derive no-library 'rm lib/*/libibverbs.so.1'
    derive no-provider 'rm etc/libibverbs.d/rxe.driver'
}

setup() {
    start_clean
    link_as zz-ib-preflight.conf mode=strict drain=no
}

# step IMAGE [FLAG...]: each task prints its limit, if it is in the image.
step() {
    limited 65536 as alice srun --container-name="$1" "${@:2}" /bin/sh -c '[ -e /is-the-image ] && ulimit -l'
}

# batch SCRIPT [FLAG...]: leaves its output in job.out, and the job's id in job.
batch() {
    rm -f job.out
    job=$(printf '#!/bin/sh\n%s\n' "$1" | as alice sbatch -o job.out --parsable "${@:2}")
    undo scancel "$job"
}

job_is() { [[ $(scontrol show job "$job") == *" JobState=$1 "* ]]; }
job_ended() { [[ -z $(squeue -h -j "$job") ]]; }
queue_is_empty() { [[ -z $(squeue -h) ]]; }
was_logged() { [[ $(logged) == *"$1"* ]]; }

TWO=$'unlimited\nunlimited'

@test "a good image is silent, is not judged by the host's nccl.conf, and holds no descriptor of the host" {
    undo rm /etc/nccl.conf
    echo NCCL_IB_HCA=absent >/etc/nccl.conf
    run -0 --separate-stderr limited 65536 as alice srun -N2 -n3 --ib-preflight=strict --container-name=good \
        /bin/sh -c 'ulimit -l; /bin/ls /is-the-image ../../is-the-image; /bin/ls -l /proc/$$/fd/'
    equal "$stderr" ''
    equal "$(count "$output" '^unlimited$') $(count "$output" '^/is-the-image$') $(count "$output" '^../../is-the-image$')" '3 3 3'
    equal "$(count "$output" ' 2 -> ') $(grep -e '-> /' <<<"$output" | grep -cv '/dev/null$')" '3 0'
    lacks "$(logged)" 'not checked'
}

@test "an image without libibverbs is warned under the site's strict, and refused under the user's" {
    run -0 --separate-stderr step no-library -N2
    equal "$output" "$TWO"
    has "$stderr" 'n2: warning: the container cannot use' '[container-no-rdma]' 'fix (user): install libibverbs1'
    lacks "$(logged)" would_refuse=container
    run ! step no-library -N2 --ib-preflight=strict
    has "$output" 'job refused: the container cannot use' 'try again with --ib-preflight=fix'
    lacks "$output" unlimited
    has "$(logged)" 'outcome=refused findings=container-no-rdma'
}

@test "under fix an image without the provider is warned, and a step of one node is told nothing" {
    link_as zz-ib-preflight.conf
    run -0 step no-provider -N2
    has "$output" 'no provider for rxe0' '[container-no-rdma]' 'ibverbs-providers'
    run -0 step no-library --ib-preflight=strict
    equal "$output" unlimited
}

@test "an image's own variables and nccl.conf are judged, also where it lacks the device files" {
    derive settings 'echo NCCL_IB_HCA=absent >etc/nccl.conf; echo NCCL_SOCKET_IFNAME=none0 >etc/environment'
    run -0 step settings
    has "$output" 'fix (user): in the image, ' 'line 1 of /etc/nccl.conf' 'NCCL_SOCKET_IFNAME=none0' 'if the image sets it'
    ENROOT_RESTRICT_DEV=y run -0 step settings -N2
    has "$output" 'there is no /dev/infiniband/uverbs0' '--container-mounts=/dev/infiniband:/dev/infiniband' NCCL_SOCKET_IFNAME=none0
}

@test "a broken node is the node's fault in any image, ends the step on all nodes, and is drained by root's look" {
    link_as zz-ib-preflight.conf mode=strict drain_limit=1
    undo undrain n2
    close_device n2
    ENROOT_REMAP_ROOT=y PATIENCE=60 run -137 as alice srun -N2 --container-name=good /bin/sh -c 'kill -STOP $$'
    has "$output" 'n2: job refused: this user may not open' '[device-denied]' '--exclude=n2'
    lacks "$output" container-no-rdma
    lacks "$output" 65534
    eventually was_logged 'exit-hook: n2'
    has "$(sinfo -h -n n2 -o %E)" device-denied
}

@test "an image in which the command cannot run costs the job nothing, and the host's verdict stands" {
    # With that version renamed throughout, its own programs run, and ours finds glibc too old.
    derive old-glibc 'grep -rl GLIBC_2.34 . | xargs sed -i s/GLIBC_2\\.34/GLIBC_2.3x/g'
    derive other-loader 'mv lib64/ld-{linux,other}-x86-64.so.2; sed -i s,/lib64/ld-linux,/lib64/ld-other, bin/sh'
    run -0 step old-glibc -N2 --ib-preflight=strict
    equal "$output" "$TWO"
    has "$(logged)" 'on n2: the image was not checked: ' "GLIBC_2.34' not found"
    close_device n2
    run -1 step other-loader -w n2
    has "$output" '[device-denied]'
    has "$(logged)" "the image was not checked: it lacks glibc's loader"
}

@test "a host without libibverbs refuses only a step outside a container, and is not drained" {
    link_as zz-ib-preflight.conf mode=strict drain_limit=2
    hide_hosts_library
    batch 'srun --container-name=good /bin/sh -c "echo ran"' -N2
    eventually job_ended
    equal "$(<job.out)" $'ran\nran'
    run -1 as alice srun -w n1 true
    has "$output" 'job refused' '[library-missing]'
    eventually queue_is_empty
    lacks "$(logged)" exit-hook
}

@test "listed before pyxis the plugin refuses no healthy image, and health's command mends the order" {
    link_as ib-preflight.conf mode=strict
    hide_hosts_library
    run -0 step good -N2 --export=NONE
    equal "$output" "$TWO"
    run -0 ib-preflight health --format=json --timeout=40s
    has "$(finding not-enforced message)" 'container images go unchecked'
    eval "$(finding not-enforced command)"
    [[ -e $STACK/zz-ib-preflight.conf && ! -e $STACK/ib-preflight.conf ]]
}

@test "fabric works when it is typed in an allocation that has a container" {
    run -0 --separate-stderr as alice salloc -N2 --container-name=no-library ib-preflight fabric --format=json --timeout=40s --fabric-timeout=80s
    equal "$(jq -r '.verdict + " " + .nodes.pass' <<<"$output")" 'pass n[1-2]'
}

# bats test_tags=long
@test "a batch script in an image has all its nodes checked, and is requeued from a broken one" {
    batch '/bin/ls /is-the-image' -N2 --container-name=no-library
    eventually job_ended
    equal "$(<job.out)" /is-the-image
    close_device n2
    batch 'echo ran' -N2 --container-name=good
    eventually was_logged "job $job "
    has "$(<job.out)" 'n2: job refused' '[device-denied]'
    eventually job_is PENDING
}

# bats test_tags=long
@test "a batch script that is root in its image has its own node checked, and is requeued from it" {
    ENROOT_REMAP_ROOT=y batch '/bin/ls /is-the-image' -N2 --container-name=good
    eventually job_ended
    equal "$(<job.out)" /is-the-image
    has "$(logged)" 'the rest of the job was not checked: srun cannot run in its container'
    close_device n1
    ENROOT_REMAP_ROOT=y batch 'echo ran' -N2 --container-name=good
    eventually was_logged "job $job "
    has "$(<job.out)" 'n1: job refused' '[device-denied]'
    eventually job_is PENDING
}

# bats test_tags=long
@test "an image's word makes root look, and drains nothing" {
    link_as zz-ib-preflight.conf mode=strict drain_limit=2
    derive faulty 'cp /usr/lib/lab/libfaults.so .; ldd libfaults.so | grep -oP "\s\K/\S+" | xargs cp -nL --parents -t .
        echo /libfaults.so >etc/ld.so.preload; mkdir -p run/lab; echo fail create_cq 1 >run/lab/fault'
    run -0 step faulty -N2
    has "$output" 'completion queue' '[container-no-rdma]'
    eventually queue_is_empty
    lacks "$(logged)" exit-hook
    # Now the host cannot tell whose fault it is.
    hide_hosts_library
    run -1 step faulty -w n1
    has "$output" '[cq-failed]'
    eventually was_logged "exit-hook: n1 is not drained: root's check finds no fault"
    link_as zz-ib-preflight.conf mode=strict drain=no timeout=10s
    echo hang create_cq 1 >"$IMAGES/pyxis_faulty/run/lab/fault"
    run -1 step faulty -w n1
    has "$output" '[probe-timeout]' 'completion queue'
}

# bats test_tags=long
@test "the mode fabric lets a job start on hosts without libibverbs" {
    hide_hosts_library
    run -0 --separate-stderr step good -N2 --ib-preflight=fabric
    equal "$output" "$TWO"
    has "$stderr" 'n[1-2]: warning: ' 'no traffic was sent, since the host lacks libibverbs'
}

# bats test_tags=long
@test "listed on both sides of pyxis, the plugin refuses no healthy image, and health names the first line" {
    cp "$STACK"/{zz-,}ib-preflight.conf
    run -0 --separate-stderr step good -N2
    equal "$output" "$TWO"
    run -0 ib-preflight health --format=json --timeout=40s
    equal "$(finding not-enforced subject)" "$STACK/ib-preflight.conf"
}

# bats test_tags=long
@test "a library that the image finds by LD_LIBRARY_PATH counts" {
    derive own-path 'mkdir rdma; mv lib/*/libibverbs.so.1 rdma; echo LD_LIBRARY_PATH=/rdma >etc/environment'
    run -0 step own-path -N2 --ib-preflight=strict
    equal "$output" "$TWO"
}

# bats test_tags=long
@test "under real pyxis, the advised mount brings the device files back, and the working folder stays" {
    need_real_pyxis
    ENROOT_RESTRICT_DEV=y run -0 as alice srun -N2 --ib-preflight=strict --container-name=good --container-workdir=/work \
        --container-mounts=/dev/infiniband:/dev/infiniband /bin/sh -c 'pwd -P'
    equal "$output" $'/work\n/work'
}

# bats test_tags=long
@test "under real pyxis, a container with a network of its own is not refused" {
    need_real_pyxis
    grep -q UNSHARE_NET /opt/enroot/lib/enroot/runtime.sh || skip 'enroot has network namespaces only after release 4.1.2'
    run -0 step good -N2 --ib-preflight=strict --container-unshare=net
    equal "$output" "$TWO"
    has "$(logged)" 'the node was not checked: its container has a network of its own'
}

# fail_after COMMAND...: a step in an image fails, once COMMAND has run while it was running.
fail_after() {
    rm -f /dev/shm/go?
    mkfifo -m 666 /dev/shm/go{0,1}
    detached timeout 90 bash -c 'exec 7>/dev/shm/go0 8>/dev/shm/go1; "$@"' - "$@" 3>&- &
    run ! as alice srun -N2 --container-name=good /bin/sh -c 'read -r line </dev/shm/go$SLURM_PROCID'
}

# bats test_tags=long
@test "a step that fails in an image is told of a link that went down, and otherwise of nothing" {
    fail_after true
    lacks "$output" ib-preflight
    undo ip link set lab0 up
    fail_after ip link set lab0 down
    has "$output" 'rxe0:1 went down while this step ran' '[link-interrupted]'
}
