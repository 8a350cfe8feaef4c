#!/usr/bin/env bats
# `run` inside Apptainer, as docs/users.md has it, in a job whose host passes the plugin's check.
# shellcheck disable=SC2154 # `run` sets stderr
load guest/testing
load guest/apptainer

setup_file() {
    [[ -e /lab/files/apptainer.tar ]] || return 0
    start_slurm
    install_apptainer
    install -o alice /usr/bin/ib-preflight /home/alice
    make_image whole "${LIBRARY[@]}" "${PROVIDER[@]}"
    make_image no-provider "${LIBRARY[@]}"
    make_image no-library
}

setup() {
    need_apptainer
    start_clean
    plugstack optional mode=strict timeout=60s
}

# inside MODE APPTAINER-ARGUMENT...
inside() {
    limited 65536 as alice srun apptainer exec "${@:2}" ./ib-preflight run --mode "$1" --timeout=60s -- \
        sh -c 'ulimit -l; ibv_devices'
}

@test "a container with the library and the devices gets the job's raised limit, and nothing is said" {
    run -0 --separate-stderr inside strict whole.sif
    equal "${lines[0]}" unlimited
    has "$output" rxe0
    equal "$stderr" ''
}

@test "a container without libibverbs, or without the provider, is refused" {
    run inside strict no-library.sif
    echo "$status $output" >&3
    run inside strict no-provider.sif
    echo "$status $output" >&3
}

@test "a container without the device nodes is refused, and runs once they are bound" {
    run inside strict --contain --bind /home/alice whole.sif
    echo "$status $output" >&3
    run -0 inside strict --contain --bind /home/alice,/dev/infiniband whole.sif
    has "$output" rxe0
}
