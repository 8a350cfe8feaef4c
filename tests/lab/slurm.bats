#!/usr/bin/env bats
# The plugin under a real Slurm. This file runs in both guests.
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; `run` sets stderr
load guest/testing

setup_file() { start_slurm; }

setup() {
    start_clean
    plugstack optional
}

LIMIT=(bash -c 'ulimit -l')

# alice's shell has 64 KiB too, which Slurm propagates.
submit() { limited 65536 as alice "$@"; }

# batch SCRIPT [FLAG...]: prints what the job wrote, and ends as the job did.
batch() {
    local status=0
    rm -f job.out
    printf '#!/bin/bash\n%s\n' "$1" | submit sbatch -o job.out --parsable "${@:2}" >job.id
    eventually job_ended "$(<job.id)"
    cat job.out
    scontrol show job "$(<job.id)" | grep -q JobState=COMPLETED || status=1
    return $status
}

job_ended() { [[ -z $(squeue -h -j "$1") ]]; }

# restart_n1 [WRAPPER...], for this test only.
restart_n1() {
    undo start_slurmd n1
    start_slurmd n1 "$@"
}

@test "without the plugin a job has 64 KiB, even from a shell with no limit" {
    plugstack
    run -0 limited unlimited as alice srun "${LIMIT[@]}"
    equal "$output" 64
}

@test "with the plugin every task has no limit, and nothing is said" {
    run -0 submit srun -N2 -n4 "${LIMIT[@]}"
    equal "$output" $'unlimited\nunlimited\nunlimited\nunlimited'
    equal "$(count "$(logged)" .)" 2
    has "$(logged)" 'step=0 user=alice mode=fix outcome=started findings=memlock-raised memlock=unlimited memlock_was=64K origin=slurmd'
}

@test "the raised limit beats --propagate" {
    run -0 submit srun --propagate=MEMLOCK "${LIMIT[@]}"
    equal "$output" unlimited
    run -0 limited unlimited as alice srun --propagate=MEMLOCK "${LIMIT[@]}"
    equal "$output" unlimited
}

@test "a batch script and an srun inside it have no limit" {
    run -0 batch 'ulimit -l; srun bash -c "ulimit -l"' -N2
    equal "$output" $'unlimited\nunlimited\nunlimited'
    has "$(logged)" step=batch
}

@test "a finite memlock holds, and nofile and stack are raised" {
    settings 'memlock=1G nofile=5000 stack=64M'
    run -0 as alice prlimit --nofile=1024 --stack=8388608 srun bash -c 'ulimit -l; ulimit -Hl; ulimit -n; ulimit -s'
    equal "$output" $'1048576\n1048576\n5000\n65536'
    has "$(logged)" 'nofile=5000 nofile_was=1024 stack=64M stack_was=8M'
}

@test "nothing is lowered, and a launch with nothing raised logs nothing" {
    restart_n1 prlimit --memlock=unlimited
    plugstack optional memlock=1G
    run -0 limited unlimited as alice srun -w n1 bash -c 'ulimit -l; ulimit -Hl'
    equal "$output" $'unlimited\nunlimited'
    run -0 limited $((2 << 30)) as alice srun -w n1 "${LIMIT[@]}"
    equal "$output" 2097152
    equal "$(logged)" ''
    run -0 submit srun -w n1 bash -c 'ulimit -l; ulimit -Hl'
    equal "$output" $'1048576\nunlimited'
}

@test "a slurmd that may not raise the limit refuses the job, and is named" {
    restart_n1 setpriv --bounding-set=-sys_resource
    run -1 --separate-stderr limited 32768 as alice srun -w n1 echo ran
    equal "$output" ''
    has "$stderr" \
        'ib-preflight: n1: job refused: locked memory is limited to 64 KiB; RDMA needs 512 MiB or more [memlock-low]' \
        'cause: inherited from slurmd, which may not raise it (no CAP_SYS_RESOURCE)' \
        'fix (administrator): put `ulimit -l unlimited` in the script that starts slurmd' \
        '--exclude=n1, or with --ib-preflight=off'
    equal "$(count "$stderr" 'job refused')" 1

    # On a node without RDMA the limit does not matter.
    settings 'ignore_devices=*'
    run -0 submit srun -w n1 echo ran
    equal "$output" ran
}

@test "one probe for each node and step, as the user, in the job's cgroup" {
    watch_probes
    run -0 submit srun -N2 --ntasks-per-node=6 cat /proc/self/cgroup
    equal "$(cut -d' ' -f1-7 /run/lab/probes | sort)" "$(printf '%s uid=1000 gid=1000 groups=1 memlock=-1 descriptors=4 environment=0\n' n1 n2)"
    has "$output" "$(head -n1 /run/lab/probes | cut -d' ' -f9)"
    has "$(</run/lab/probes)" /job_
}

@test "the job is left no child, no descriptor and no changed signal" {
    local look='ls /proc/$$/fd; grep -E "^(Sig|Shd)(Pnd|Ign)" /proc/$$/status; exec ps -o comm= --ppid $$ -p $$'
    run -0 submit srun --ib-preflight=strict bash -c "$look"
    local with=$output
    plugstack
    run -0 submit srun bash -c "$look"
    equal "$with" "$output"
}

@test "tasks after the first start no process and read no file" {
    local n calls=()
    for n in optional ''; do
        plugstack $n
        strace -f -qq -o /run/lab/trace -e trace=openat,clone,clone3,vfork,execve -p "$(</run/slurmd-n1.pid)" 3>&- &
        eventually grep -q 'TracerPid:\s*[1-9]' "/proc/$(</run/slurmd-n1.pid)/status"
        submit srun -w n1 -n4 /bin/true
        kill $! && wait $! || true
        # For each task, the calls that it made before it became /bin/true.
        calls+=("$(awk '/execve\("\/bin\/true/ { print made[$1] + 0 } !/resumed|^[0-9]+ +(---|\+\+\+)/ { made[$1]++ }' /run/lab/trace | sort -n | xargs)")
    done
    equal "${calls[0]% *}" "${calls[1]% *}"
    ((${calls[0]##* } > ${calls[1]##* }))
}

@test "a device that only root can open: fix warns and runs, and root passes strict" {
    close_device n1
    run -0 --separate-stderr submit srun -w n1 -n3 echo ran
    equal "$output" $'ran\nran\nran'
    equal "$(count "$stderr" 'n1: warning: .*/dev/infiniband/uverbs0.*\[device-denied\]')" 1
    run -0 srun -w n1 --ib-preflight=strict echo ran
    equal "$output" ran
}

@test "a device that only root can open: strict refuses once, under optional and required" {
    close_device n1
    local line
    for line in optional required; do
        plugstack $line
        run -1 --separate-stderr submit srun -w n1 -n8 --ib-preflight=strict echo ran
        equal "$output" ''
        equal "$(count "$stderr" 'n1: job refused: .*/dev/infiniband/uverbs0.*\[device-denied\]')" 1
        has "${stderr%%$'\n'*}" 'job refused'
        equal "$(count "$stderr" '^slurmstepd')" 0
        equal "$(count "$stderr" '^srun: error: n1: tasks* .*Exited with exit code 1')" "$(count "$stderr" '^srun')"
    done
    equal "$(count "$(logged)" 'mode=strict outcome=refused findings=device-denied')" 2
}

@test "strict holds under sbatch --export=NONE" {
    close_device n1
    run -1 batch 'echo ran' -w n1 --export=NONE --no-requeue --ib-preflight=strict
    has "$output" 'job refused' /dev/infiniband/uverbs0
    lacks "$output" ran
}

@test "strict refuses when the second 512-entry completion queue fails" {
    fault fail create_cq 2
    run -1 submit srun --ib-preflight=strict echo ran
    has "$output" 'job refused: creating the second completion queue (512 entries) failed on rxe0: Cannot allocate memory [cq-failed]'
}

@test "one node of two refuses: the step ends, and the batch script goes on" {
    settings whole_job=no
    close_device n2
    run -0 batch 'srun sleep infinity; echo "went on after $?"' -N2 --ib-preflight=strict
    has "$output" 'ib-preflight: n2: job refused' 'went on after 137'
}

@test "a scancel that fails is told to the job and to syslog, with the way out" {
    close_device n2
    undo mv /usr/bin/scancel{.away,}
    mv /usr/bin/scancel{,.away}
    submit srun -N2 --ib-preflight=strict sleep infinity >job.out 2>&1 3>&- &
    eventually grep -q 'n2: scancel failed (cannot run /usr/bin/scancel: No such file' job.out
    has "$(logged)" 'was refused here and may hang on other nodes'
    as alice scancel.away "$(grep -oP '`scancel \K[0-9.]+' job.out)"
    wait $! || true
    eventually nodes_are_idle
}

@test "the job's variables are judged at launch, however long they are" {
    local others
    others=$(printf 'mlx5_%d,' {1..100})
    run -0 submit env "NCCL_IB_HCA=mlx5_0$(printf ',%.0s' {1..5000})rxe0" srun --ib-preflight=strict true
    has "$output" '[env-no-such-device]'
    run -0 submit env "NCCL_IB_HCA=$others" srun --ib-preflight=strict true
    has "$output" 'warning: NCCL_IB_HCA=mlx5_1,' '[env-disables-rdma]'
    settings fail=env-disables-rdma
    run -1 submit env "NCCL_IB_HCA=$others" srun --ib-preflight=strict true
    has "$output" 'job refused: NCCL_IB_HCA'
}

@test "a refusal ends every component of a heterogeneous step" {
    close_device n2
    run -137 submit env IB_PREFLIGHT=strict srun -Q -w n1 sleep infinity : -w n2 sleep infinity
    has "$output" 'n2: job refused'
    run -137 submit salloc -Q -N2 --ib-preflight=strict srun -N1 sleep infinity : -N1 sleep infinity
    has "$output" 'n2: job refused'
}

@test "a driver that hangs: strict refuses, fix warns and runs" {
    plugstack optional timeout=3s
    fault hang create_cq 1
    run -1 submit srun -n3 -N1 --ib-preflight=strict echo ran
    equal "$(count "$output" 'job refused: the probe gave no answer within 3 s, while creating the first .* on rxe0 \[probe-timeout\]')" 1
    eventually gone "$(probe_pid)"
    run -0 submit srun echo ran
    has "$output" '[probe-timeout]' ran
}

@test "a hang that survives SIGKILL holds up no launch, and is not the job's child" {
    plugstack optional timeout=3s
    freeze_filesystem
    fault freeze create_cq 1
    submit srun -n2 -N1 bash -c 'exec ps -o comm= --ppid $$ -p $$' >job.out 2>&1 3>&- &
    eventually test -s /run/lab/probes
    eventually awk '$0 == "ps" { n++ } END { exit n != 2 }' job.out
    has "$(ps -o stat= -p "$(probe_pid)")" D
    has "$(<job.out)" '[probe-timeout]'
    equal "$(count "$(<job.out)" '^launch$')" 0
    fsfreeze --unfreeze /run/lab/frozen
    wait $!
    eventually gone "$(probe_pid)"
}

@test "a driver that crashes is probe-crashed" {
    fault crash reg_mr 1
    run -1 submit srun --ib-preflight=strict echo ran
    has "$output" 'job refused' '[probe-crashed]' 'killed by signal 11'
}

@test "a launch program that is missing or exits 2 is probe-crashed, and the limit is still raised" {
    local program=/usr/libexec/ib-preflight/launch
    undo mv $program{.away,}
    mv $program{,.away}
    run -0 submit srun "${LIMIT[@]}"
    has "$output" '[probe-crashed]' "cannot start $program" unlimited
    install <(printf '%s\n' '#!/bin/sh' 'exit 2') $program
    run -1 submit srun --ib-preflight=strict true
    has "$output" 'job refused' 'exited with status 2'
}

# Starts a step whose probe hangs, and sets `prober` to the task that waits for it.
hang_a_step() {
    fault hang create_cq 1
    submit srun -N1 -n3 "$@" echo ran >job.out 2>&1 3>&- &
    eventually test -s /run/lab/probes
    prober=$(ps -o ppid= -p "$(ps -o ppid= -p "$(probe_pid)" | xargs)" | xargs)
}

@test "the task that probes is killed: the others do not wait for it" {
    plugstack optional timeout=600s
    hang_a_step
    kill -KILL "$prober"
    wait $! || true
    equal "$(count "$(<job.out)" '^ran$')" 2
    equal "$(count "$(<job.out)" 'probe-crashed')" 1
    equal "$(count "$(</run/lab/probes)" .)" 1
    eventually gone "$(probe_pid)"
}

# bats test_tags=long
@test "the task that probes is stopped: the others wait no longer than the deadline" {
    plugstack optional timeout=8s
    hang_a_step
    kill -STOP "$prober"
    eventually awk '$0 == "ran" { n++ } END { exit n != 2 }' job.out
    kill -CONT "$prober"
    wait $!
    equal "$(count "$(<job.out)" '^ran$')" 3
    equal "$(count "$(<job.out)" 'probe-timeout')" 1
}

# Under Slurm 24.11 this takes half a minute.
# bats test_tags=long
@test "a job cancelled in mid-probe ends, and so does its probe" {
    plugstack optional timeout=600s
    hang_a_step --ib-preflight=strict
    scancel --user=alice
    wait $! || true
    equal "$(count "$(<job.out)" '^ran$')" 0
    eventually gone "$(probe_pid)"
    eventually nodes_are_idle
}

@test "a mistyped or forbidden mode stops srun, sbatch and salloc with the allowed ones" {
    run -1 submit srun --ib-preflight=strct echo ran
    equal "$output" "srun: error: ib-preflight: there is no mode 'strct'; allowed modes: off, observe, fix, strict, fabric"
    settings 'user_modes=fix,strict'
    run -1 submit sbatch --ib-preflight=off --wrap=true
    has "$output" "the mode 'off' is not allowed here; allowed modes: fix, strict"
    run -1 submit salloc --ib-preflight=off true
    has "$output" 'allowed modes: fix, strict'
    run -1 submit env IB_PREFLIGHT=off srun true
    has "$output" 'IB_PREFLIGHT' 'allowed modes: fix, strict'
}

@test "a mode forged through the environment does not get round user_modes" {
    plugstack optional mode=strict user_modes=strict drain=no
    close_device n1
    local name
    for name in IB_PREFLIGHT {,SLURM_SPANK_}_SLURM_SPANK_OPTION_ib_preflight_ib_preflight; do
        run -1 submit srun -w n1 --export="ALL,$name=off,SLURM_JOB_USER=root" echo ran
        has "$output" 'job refused' "the mode 'off' is not allowed here; allowed modes: strict; using strict"
    done
    equal "$(count "$(logged)" 'user=alice mode=strict outcome=refused')" 3
}

@test "a typo in the site's settings stops no job, unless its user asked for strict" {
    close_device n1
    settings mode=strict 'node=n* min_ports=0'
    run -0 submit srun -w n1 "${LIMIT[@]}"
    has "$output" "/etc/ib-preflight.conf:2: unknown key 'node'; the nearest key is nodes [config-invalid]" '[device-denied]' unlimited
    run -1 submit srun -w n1 --ib-preflight=strict true

    rm /etc/ib-preflight.conf
    plugstack required mode=strict memlok=2G memlock=1 GiB
    run -0 submit srun -w n1 "${LIMIT[@]}"
    has "$output" "plugstack.conf: unknown key 'memlok'" 1048576
}

@test "a typo loses no lower mode and no cap, and one for other nodes changes nothing" {
    settings 'mode=observe min_port=8'
    run -0 submit srun -w n1 "${LIMIT[@]}"
    equal "$output" 64
    settings 'memlock=1G min_port=8'
    run -0 submit srun -w n1 "${LIMIT[@]}"
    equal "$output" 1048576
    settings memlock=1GG
    run -0 submit srun -w n1 "${LIMIT[@]}"
    has "$output" '[memlock-low]'
    equal "${lines[-1]}" 64

    close_device n1
    settings mode=strict drain=no 'nodes=n2 min_port=8'
    run -1 submit srun -w n1 true
    has "$output" 'job refused'
}

@test "a settings file that users can write is not obeyed, and raises nothing" {
    settings memlock=1G
    run -0 submit srun "${LIMIT[@]}"
    equal "$output" 1048576
    chmod 666 /etc/ib-preflight.conf
    run -0 submit srun "${LIMIT[@]}"
    equal "$output" 64
    has "$(logged)" findings=config-invalid config=/etc/ib-preflight.conf
    run -0 submit srun --ib-preflight=fix "${LIMIT[@]}"
    equal "${lines[-1]}" 64
}

@test "nodes= picks hosts, and plugstack arguments win over the file" {
    settings 'memlock=1G' 'nodes=n[2-9] memlock=2G'
    run -0 submit srun -N2 -l "${LIMIT[@]}"
    equal "$(sort <<<"$output")" $'0: 1048576\n1: 2097152'
    plugstack optional memlock=3G
    run -0 submit srun -w n2 "${LIMIT[@]}"
    equal "$output" 3145728
}

@test "observe raises nothing, says nothing, and logs the limit that the job ends up with" {
    plugstack optional mode=observe
    run -0 limited unlimited as alice srun "${LIMIT[@]}"
    equal "$output" 64
    has "$(logged)" 'mode=observe outcome=observed findings=memlock-low memlock=64K origin=slurmd'

    restart_n1 prlimit --memlock=65536:$((16 << 20))
    run -0 limited $((1 << 20)) as alice srun -w n1 "${LIMIT[@]}"
    equal "$output" 1024
    has "$(logged)" 'memlock=1M origin=propagation'
    run -0 limited unlimited as alice srun -w n1 "${LIMIT[@]}"
    equal "$output" 16384
    has "$(logged)" 'memlock=16M origin=slurmd'
    : >/var/log/syslog
    run -0 --separate-stderr limited unlimited as alice srun -w n1 --propagate=MEMLOCK "${LIMIT[@]}"
    equal "$output" 64
    has "$(logged)" 'memlock=64K origin=slurmd'
}

@test "the origins of a low limit are told apart, by the plugin and by the command in a job" {
    restart_n1 prlimit --memlock=unlimited
    run -0 submit srun -w n1 true
    has "$(logged)" 'memlock_was=64K origin=propagation'
    run -1 --separate-stderr submit srun -w n1 --ib-preflight=off ib-preflight --format=json
    equal "$(finding memlock-low cause)" 'propagated by Slurm from the submit host'
    run -1 --separate-stderr submit srun -w n2 --ib-preflight=off ib-preflight --format=json
    equal "$(finding memlock-low cause)" 'inherited from slurmd'

    # The printed fix for propagation.
    undo cp /opt/lab/guest/slurm.conf /etc/slurm/slurm.conf
    echo PropagateResourceLimitsExcept=MEMLOCK >>/etc/slurm/slurm.conf
    start_slurmd n1 prlimit --memlock=unlimited
    run -0 submit srun -w n1 --ib-preflight=off ib-preflight
    # A job that was submitted before that still carries its limit, which is then ignored.
    settings memlock=1G
    run -0 submit env SLURM_CONF=/opt/lab/guest/slurm.conf srun -w n1 "${LIMIT[@]}"
    equal "$output" unlimited
    rm /etc/ib-preflight.conf

    undo rm /etc/pam.d/slurm /etc/security/limits.d/lab.conf
    printf '%s\n' 'auth required pam_permit.so' 'account required pam_permit.so' 'session required pam_limits.so' >/etc/pam.d/slurm
    echo 'alice - memlock 128' >/etc/security/limits.d/lab.conf
    echo UsePAM=1 >>/etc/slurm/slurm.conf
    start_slurmd n1 prlimit --memlock=unlimited
    run -0 submit srun -w n1 "${LIMIT[@]}"
    equal "$output" unlimited
    has "$(logged)" 'memlock_was=128K origin=pam'
}

@test "off checks nothing; IB_PREFLIGHT picks a mode, and the option wins" {
    close_device n1
    watch_probes
    run -0 submit srun -w n1 --ib-preflight=off "${LIMIT[@]}"
    equal "$output" 64
    run -0 submit env IB_PREFLIGHT=off srun -w n2 "${LIMIT[@]}"
    equal "$output$(</run/lab/probes)" 64
    equal "$(count "$(logged)" 'user=alice mode=off outcome=off findings=- node=n[12] ')" 2
    run -1 submit env IB_PREFLIGHT=Strict srun -w n1 true
    run -0 submit env IB_PREFLIGHT=strict srun -w n1 --ib-preflight=fix true
}

@test "the off switch stops everything, and the option is still accepted" {
    close_device n1
    touch /etc/ib-preflight.off
    run -0 submit srun -w n1 --ib-preflight=strict "${LIMIT[@]}"
    equal "$output$(logged)" 64
    run -0 submit srun --ib-preflight=anything true
}

@test "salloc passes the mode to its steps" {
    close_device n1
    run -1 submit salloc -Q -w n1 --ib-preflight=strict srun echo ran
    has "$output" 'job refused'
    run -0 submit salloc -Q -w n2 --ib-preflight=strict srun "${LIMIT[@]}"
    equal "$output" unlimited
}

@test "--pty gets the limit, and sees a refusal" {
    close_device n1
    # A keyboard on which nothing is typed.
    mkfifo keys
    run -0 submit script -qec "srun -w n2 --pty bash -c 'ulimit -l; sleep 1'" /dev/null <>keys
    has "$output" unlimited
    run -1 submit script -qec 'srun -w n1 --ib-preflight=strict --pty true' /dev/null <>keys
    has "$output" 'job refused'
}

@test "check_jobs=multi-node: a job of one node is only raised, and a batch job of two is checked" {
    settings mode=strict check_jobs=multi-node drain=no requeue=0
    close_device n1
    run -0 submit srun -w n1 "${LIMIT[@]}"
    equal "$output" unlimited
    run -1 submit srun -w n1 --ib-preflight=strict true
    run -1 batch 'echo ran' -N2
    has "$output" 'job refused'
}

@test "a syslog daemon that has stopped holds up no launch" {
    local syslogd
    syslogd=$(pgrep -f '^busybox syslogd')
    undo kill -CONT "$syslogd"
    kill -STOP "$syslogd"
    run -124 timeout 5 bash -c 'yes filler | logger -u /dev/log'
    run -0 submit srun "${LIMIT[@]}"
    equal "$output" unlimited
}

@test "a syslog daemon on a stream socket gets each line" {
    undo on n1 umount /dev/log
    perl -MIO::Socket::UNIX -e '$log = IO::Socket::UNIX->new(Local => "/run/lab/stream", Listen => 1);
        chmod 0666, "/run/lab/stream"; $client = $log->accept; print <$client>' >stream.txt 3>&- &
    eventually test -S /run/lab/stream
    on n1 mount --bind /run/lab/stream /dev/log
    submit srun -w n1 true
    wait $!
    has "$(tr '\0' '$' <stream.txt)" '<30>ib-preflight: job=' 'would_refuse=-$'
}

# bats test_tags=long
@test "strict refuses none of a hundred steps, twelve at a time" {
    # This looks for races and hangs. On a busy host, twelve emulated launches can outlast 5 s.
    settings timeout=60s
    PATIENCE=600 run -0 submit salloc -Q -N2 -n24 --ib-preflight=strict \
        bash -c 'seq 100 | xargs -P12 -I{} srun --overlap -N1 -n1 bash -c "ulimit -l"'
    equal "$(uniq -c <<<"$output" | xargs)" '100 unlimited'
    equal "$(count "$(logged)" 'mode=strict outcome=started findings=memlock-raised ')" 100
}

@test "after all of that, no node is drained" {
    eventually nodes_are_idle
    equal "$(count "$(</var/log/slurmctld.log)" '[Dd]rain\|DRAIN')" 0
}
