#!/usr/bin/env bats
# `run` and `fabric` inside Apptainer, as docs/users.md has it, in a job whose host passes the plugin's check.
# shellcheck disable=SC2016,SC2154 # messages have backquotes; `run` sets stderr
load guest/testing
load guest/apptainer
load guest/mpi

setup_file() {
    [[ -e /lab/apptainer.tar ]] || return 0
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
    limited 65536 as alice srun apptainer exec "${@:2}" ./ib-preflight run --mode "$1" --timeout=60s -- sh -c 'ulimit -l'
}

@test "a container with the library and the devices gets the job's raised limit, and nothing is said" {
    run -0 --separate-stderr inside strict whole
    equal "$output" unlimited
    equal "$stderr" ''
}

@test "a container without libibverbs, or without the provider, is refused" {
    run -125 inside strict no-library
    has "$output" 'job refused' 'inside the container' '[library-missing]'
    run -125 inside strict no-provider
    has "$output" 'job refused' 'inside the container' '[provider-missing]'
}

@test "under fix, a container without libibverbs is warned and runs" {
    run -0 inside fix no-library
    has "$output" 'warning: ' '[library-missing]' unlimited
}

@test "a container without the device nodes is refused, and runs once they are bound" {
    run -125 inside strict --contain --bind /home/alice whole
    has "$output" 'job refused' '[device-node-missing]' 'Apptainer: `--bind /dev/infiniband`'
    run -0 inside strict --contain --bind /home/alice --bind /dev/infiniband whole
    equal "$output" unlimited
}

# fabric_with APPTAINER-ARGUMENTS: those are for n2, while n1 has the whole image.
fabric_with() {
    limited 65536 as alice srun -N2 --mpi=pmi2 sh -c "[ \$SLURMD_NODENAME = n1 ] && set -- whole || set -- $1
        exec apptainer exec \"\$@\" ./ib-preflight fabric --format=json --timeout=40s --fabric-timeout=80s"
}

@test "fabric sends traffic between containers" {
    local before
    before=$(packets_sent)
    run -0 --separate-stderr fabric_with whole
    equal "$(jq -r '.verdict + " " + .nodes.pass' <<<"$output")" 'pass n[1-2]'
    equal "$stderr" ''
    (($(packets_sent) - before >= 80))
}

@test "fabric names the node whose container lacks libibverbs, or the device nodes" {
    run -1 --separate-stderr fabric_with no-library
    equal "$(codes) $(finding library-missing nodes)" 'library-missing n2'
    run -1 --separate-stderr fabric_with '--contain --bind /home/alice whole'
    equal "$(codes) $(finding device-node-missing nodes)" 'device-node-missing n2'
}
