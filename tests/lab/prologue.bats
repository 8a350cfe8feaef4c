#!/usr/bin/env bats
# The prologue under a stand-in for pbs_mom. torque.bats has the real one.
# shellcheck disable=SC2016,SC2154 # scripts expand their own variables; `run` sets stderr
load guest/testing

PROLOGUE=/usr/libexec/ib-preflight/prologue
WORK=/home/alice/work
STRICT=nodes=n1+n2,other=ib-preflight=strict,neednodes=n1+n2
RAISED='exit=0 shell=unlimited daemon=unlimited'
REFUSED='exit=1 shell=unlimited daemon=unlimited'
REQUEUED='exit=2 shell=unlimited daemon=unlimited'
UNTOUCHED='exit=0 shell=64 daemon=64'

setup_file() {
    install -D /bin/bash /opt/mom/pbs_mom
    ln -sf pbs_mom /opt/mom/qnoded
    # Torque's commands note their calls. pbsnodes lists the file `nodes`, and sets n2 offline there.
    install -D /dev/stdin /opt/bin/pbsnodes <<'END'
#!/bin/bash
[[ $* != -a ]] || exec cat /run/lab/nodes
echo "$(id -un) ${0##*/} $*" >>/run/lab/calls
[[ $1 != -o ]] || printf '     %s\n' 'state = offline' "note = $3" >>/run/lab/nodes
END
    ln -sf pbsnodes /opt/bin/qalter
}

setup() {
    start_clean
    export PBS_O_WORKDIR=$WORK
    rm -rf $WORK /home/alice/job.*
    install -d -o alice -g alice $WORK
    install -m 666 /dev/null /run/lab/calls
    printf '%s\n     status = uname=Linux %s 6.1\n' n1 n1 n2-ib n2 >/run/lab/nodes
}

# mom first|sister [RESOURCES [JOB NAME]]: the first node is n1 and the sister n2.
mom() {
    local node=n2
    [[ $1 == sister ]] || node=n1
    run -0 --separate-stderr on "$node" timeout 90 prlimit --memlock=65536 "${WRAP[@]}" "${MOM:-/opt/mom/pbs_mom}" \
        /opt/lab/guest/stand-in-mom "$1" "${SCRIPT:-$PROLOGUE}" 7.lab alice "${GROUP-alice}" "${3-job}" "${2-nodes=1}" batch '' /dev/null
}

@test "it raises the job's shell and the daemon, and on a sister the daemon, in silence" {
    mom first
    equal "$output$stderr" "$RAISED"
    mom sister
    equal "$output$stderr" 'exit=0 daemon=unlimited'
    has "$(logged)" 'job=7.lab step=prologue user=alice mode=fix outcome=started findings=memlock-raised memlock=unlimited memlock_was=64K origin=pbs_mom'
    equal "$(ls $WORK)" ''
}

@test "it finds pbs_mom through wrappers, under the name qnoded, and after an upgrade" {
    printf '#!/bin/bash\n(%s "$@"; exit)\nexit\n' $PROLOGUE >/opt/mom/wrapper
    chmod +x /opt/mom/wrapper
    SCRIPT=/opt/mom/wrapper MOM=/opt/mom/qnoded mom first
    equal "$output" "$RAISED"
    printf '#!/bin/bash\nrm /opt/mom/pbs_mom; cp /bin/bash /opt/mom/pbs_mom\n%s "$@"\n' $PROLOGUE >/opt/mom/wrapper
    SCRIPT=/opt/mom/wrapper mom first
    equal "$output" "$RAISED"
}

@test "another pbs_mom, and a user's process of that name, are untouched" {
    mkfifo never
    undo rm never
    prlimit --memlock=65536 /opt/mom/pbs_mom -c 'read -r <never' 3>&- &
    undo kill $!
    local other=$!
    mom first
    equal "$output" "$RAISED"
    equal "$(prlimit --pid $other --memlock --noheadings -o HARD | xargs)" 65536

    # Not even as an ancestor.
    undo rm /opt/mom/setpriv
    install -m 4755 /usr/bin/setpriv /opt/mom/setpriv
    run -0 --separate-stderr limited 65536 as alice /opt/mom/pbs_mom /opt/lab/guest/stand-in-mom first \
        /opt/mom/setpriv --reuid=0 $PROLOGUE 7.lab alice alice job nodes=1 batch ''
    equal "$output" "$UNTOUCHED"
}

@test "the probe runs as the job's user, under the raised limit" {
    watch_probes
    settings memlock=1G
    mom first
    equal "$(cut -d' ' -f1-7 /run/lab/probes)" 'n1 uid=1000 gid=1000 groups=1 memlock=1073741824 descriptors=4 environment=0'
}

@test "only the job's user judges, and the prologue is not root when it reads the answer" {
    close_device n1
    SCRIPT=$BATS_TEST_TMPDIR/traced
    printf '#!/bin/sh\nexec strace -f -qq -o /run/lab/trace -e trace=setresuid,recvfrom,write %s "$@"\n' $PROLOGUE >"$SCRIPT"
    chmod +x "$SCRIPT"
    mom first $STRICT
    equal "$output" "$REFUSED"
    local trace
    trace=$(</run/lab/trace)
    has "${trace#*setresuid(1000}" 'recvfrom(3,' '"{\"settings'
    lacks "${trace%%setresuid(1000*}" 'recvfrom(3,'
    has "${trace#*setresuid(65534}" 'write(2, "ib-preflight: n1: job refused'
}

@test "the probe has the job's group, or the user's own for one that the node does not know" {
    local pair
    for pair in bob:1001 4242:4242 '???:1000' staff-elsewhere:1000 0:1000 4294967295:1000; do
        watch_probes
        GROUP=${pair%:*} mom first $STRICT
        equal "$output$stderr" "$RAISED"
        has "$(</run/lab/probes)" "uid=1000 gid=${pair#*:} "
    done
    close_device n1
    GROUP='???' mom first $STRICT
    has "$(<$WORK/job.ib-preflight.7.lab.n1)" '[device-denied]'
}

@test "check_jobs=multi-node goes by the job's nodes, and checks where they are unknown" {
    settings mode=strict check_jobs=multi-node
    close_device n1
    NODES='n1 n1' mom first procs=2
    equal "$output" "$RAISED"
    NODES='n1 n1 n2' mom first walltime=1:00:00
    equal "$output" "$REFUSED"
    NODES='' mom first
    equal "$output" "$REFUSED"
    BEOWULF_JOB_MAP=n1 NODES=n1 mom first
    equal "$output" "$REFUSED"
}

@test "the mode fabric acts as strict, and says how to test the traffic" {
    mom first nodes=n1+n2,other=ib-preflight=fabric
    has "$stderr" 'mpirun ib-preflight fabric'
    close_device n1
    mom first nodes=n1+n2,other=ib-preflight=fabric
    equal "$output" "$REFUSED"
}

@test "off, observe and the off switch change nothing; observe logs" {
    close_device n1
    mom first other=ib-preflight=off
    equal "$output$stderr" "$UNTOUCHED"
    has "$(logged)" 'mode=off outcome=off'
    mom first other=ib-preflight=observe
    equal "$output$stderr" "$UNTOUCHED"
    has "$(logged)" 'mode=observe outcome=observed findings=memlock-low,device-denied memlock=64K origin=pbs_mom' would_refuse=device-denied
    touch /etc/ib-preflight.off
    mom first $STRICT
    equal "$output$stderr" "$UNTOUCHED"
}

@test "fix warns and runs; strict refuses, and leaves the user the reason" {
    close_device n1
    mom first
    equal "$output$(ls $WORK)" "$RAISED"
    has "$stderr" 'warning' '[device-denied]'
    mom first $STRICT
    equal "$output" "$REFUSED"
    has "$stderr" 'n1: job refused' '-l other=ib-preflight=fix'
    equal "$(<$WORK/job.ib-preflight.7.lab.n1)" "$stderr"
    equal "$(stat -c %U $WORK/*)" alice
}

@test "a pbs_mom that cannot be raised refuses the job in fix" {
    WRAP=(setpriv --bounding-set=-sys_resource)
    mom first
    equal "$output" 'exit=1 shell=64 daemon=64'
    has "$stderr" '[memlock-low]' 'inherited from pbs_mom, which may not raise it'
}

@test "a sister exits 0, and its refusal ends the job once" {
    close_device n2
    local round
    for round in 1 2; do
        mom sister $STRICT
        equal "$output" 'exit=0 daemon=unlimited'
        mom first $STRICT
        equal "$output" "$REFUSED"
        equal "$(find $WORK -type f | wc -l)" $round
        mom first $STRICT
        equal "$output" "$RAISED"
    done
}

@test "a refusal that no first node saw ends a later run only if that sister refuses again" {
    close_device n2
    mom sister $STRICT
    NODES='n1 n1' mom first $STRICT
    equal "$output" "$RAISED"

    # Or if it may be a sister's, under another name.
    mom sister $STRICT
    NODES='n1 rack7b' ASKED=n1+rack7b mom first $STRICT
    equal "$output" "$REFUSED"

    mom sister $STRICT
    mom sister $STRICT
    NODES='n1-ib n2-ib' ASKED=n1-ib+n2-ib mom first $STRICT
    equal "$output" "$REFUSED"

    mom sister $STRICT
    on n2 chmod 666 /dev/infiniband/uverbs0
    mom sister $STRICT
    mom first $STRICT
    equal "$output" "$RAISED"

    # From when the first node was a sister.
    as alice touch $WORK/job.ib-preflight.7.lab.n1
    mom first $STRICT
    equal "$output" "$RAISED"
}

@test "a job that names no broken node is requeued, then waits, and after a week ends" {
    close_device n2
    local log=$WORK/job.ib-preflight-requeues.7.lab.log fate
    for fate in '(1 of 2)' '(2 of 2)' 'waits 5 minutes'; do
        mom sister $STRICT
        ASKED=n1+1 mom first $STRICT
        equal "$output" "$REQUEUED"
        has "$(tail -1 $log)" 'refused by n2; the job is requeued' "$fate"
    done
    has "$(</run/lab/calls)" 'alice qalter -a 2' ' 7.lab'
    seq 170 >>$log
    mom sister $STRICT
    ASKED=n1+1 mom first $STRICT
    equal "$output" "$REFUSED"
    has "$(logged)" 'job 7.lab is not requeued: it has waited for a week'
}

@test "a job ends at once under requeue=0, or if its requeues cannot be counted" {
    close_device n1
    settings requeue=0
    ASKED=2 mom first $STRICT
    equal "$output" "$REFUSED"
    settings
    as alice ln -s /dev/null $WORK/job.ib-preflight-requeues.7.lab.log
    ASKED=2 mom first $STRICT
    equal "$output" "$REFUSED"
}

@test "no job waits for a sister that was never meant to have RDMA" {
    settings requeue=1
    as alice tee $WORK/job.ib-preflight.7.lab.n2 <<<'  no job waits for this node to be repaired'
    as alice tee $WORK/job.ib-preflight-requeues.7.lab.log <<<'is requeued'
    ASKED=2 mom first $STRICT
    equal "$output$(</run/lab/calls)" "$REFUSED"
    has "$(logged)" 'no repair is expected'
}

@test "behind a script, the status is 2 only if the script says that it passes it on" {
    close_device n1
    printf '#!/bin/sh\n%s "$@"\n[ $? != 1 ] || exit 1\n' $PROLOGUE >/opt/mom/wrapper
    chmod +x /opt/mom/wrapper
    ASKED=2 SCRIPT=/opt/mom/wrapper mom first $STRICT
    equal "$output" "$REFUSED"
    printf '#!/bin/sh\nIB_PREFLIGHT_REQUEUE=yes %s "$@"\nexit\n' $PROLOGUE >/opt/mom/wrapper
    ASKED=2 SCRIPT=/opt/mom/wrapper mom first $STRICT
    equal "$output" "$REQUEUED"
}

@test "a sister that is refused again and again keeps ten files, of which the last is fresh" {
    close_device n2
    as alice bash -c "umask 277; touch $WORK/job.ib-preflight.7.lab.n2{,.{2..10}}"
    mom sister $STRICT
    equal "$(find $WORK -type f -perm -u+w)" $WORK/job.ib-preflight.7.lab.n2.10
}

@test "only the site's settings set a node offline, and only for what root's own check finds" {
    close_device n2
    local words
    for words in mode=fix 'mode=strict drain=no' 'mode=strict drain_limit=0' 'mode=strict tiemout=1s'; do
        settings "$words"
        mom sister $STRICT
    done
    settings mode=strict
    on n2 chown nobody /dev/infiniband/uverbs0
    mom sister
    on n2 chown root /dev/infiniband/uverbs0
    equal "$(</run/lab/calls)" ''

    settings mode=fix drain=yes
    mom sister
    equal "$output" 'exit=0 daemon=unlimited'
    has "$(</run/lab/calls)" 'root pbsnodes -o -N ib-preflight: device-denied' ' n2-ib'
    has "$(logged)" 'n2 is set offline'
}

@test "a relative working folder is taken from the user's home" {
    close_device n2
    cd /
    PBS_O_WORKDIR=work mom sister $STRICT
    PBS_O_WORKDIR=work mom first $STRICT
    equal "$output" "$REFUSED"
    has "$(<$WORK/job.ib-preflight.7.lab.n2)" 'n2: job refused'
}

@test "another user's file, and another job's, refuse nothing" {
    chmod 1777 $WORK
    as bob touch $WORK/job.ib-preflight.7.lab.n2
    as alice touch $WORK/job.ib-preflight.{17,70}.lab.n2
    mom first $STRICT
    equal "$output" "$RAISED"
}

@test "a forbidden mode is reported, and a typo in the settings stops no job" {
    close_device n1
    settings mode=strict user_modes=strict
    mom first other=ib-preflight=off
    equal "$output" "$REFUSED"
    has "$stderr" "the mode 'off' is not allowed here"
    settings mode=strict tiemout=1s
    mom first
    equal "$output" "$RAISED"
}

@test "a probe that crashes or hangs is no pass, even one that survives SIGKILL" {
    settings timeout=5s
    fault crash create_cq 1
    mom first $STRICT crash
    equal "$output" "$REFUSED"
    has "$(cat $WORK/crash.*)" '[probe-crashed]'
    freeze_filesystem
    fault freeze create_cq 1
    mom sister $STRICT hang
    equal "$output" 'exit=0 daemon=unlimited'
    has "$(cat $WORK/hang.*)" '[probe-timeout]'
}

@test "a working folder that hangs holds up nothing" {
    close_device n1
    freeze_filesystem
    PBS_O_WORKDIR=/run/lab/frozen mom first $STRICT
    has "$(ps -u alice -o stat=)" D
    equal "$output" "$REFUSED"
}

@test "hostile names and resource lists: one file, in the folder, and one clean line" {
    close_device n1
    local long text
    long=$(head -c 100000 /dev/zero | tr '\0' x)
    for text in ../../../etc/evil $'a\nb,c \e[2J$(reboot)\xff' "$long" ''; do
        : >/var/log/syslog
        rm -f $WORK/{*,..?*,.[!.]*}
        mom first "other=ib-preflight=strict,x=$text" "$text"
        equal "$output" "$REFUSED"
        equal "$(find $WORK -mindepth 1 -user alice -type f -printf '%f\n' | grep -cE '^[A-Za-z0-9._-]{0,64}\.ib-preflight\.7\.lab\.n1$')" 1
        equal "$(logged)" 'job=7.lab step=prologue user=alice mode=strict outcome=refused findings=device-denied,memlock-raised memlock=unlimited memlock_was=64K origin=pbs_mom node=n1 subjects=rxe0 would_refuse=device-denied'$'\n''job 7.lab is not requeued: it names n1'

        : >/var/log/syslog
        mom first "other=ib-preflight=$text"
        equal "$output" "$RAISED"
        equal "$(count "$(logged)" .) $(count "$stderr" '[^ -~]')" '1 0'
    done
}

@test "a folder that is missing, read-only or another user's gets nothing, and the home gets the reason" {
    close_device n1
    chmod 555 $WORK
    local folder
    for folder in /nowhere nowhere '' $WORK /home/bob /etc; do
        PBS_O_WORKDIR=$folder mom first $STRICT
        equal "$output" "$REFUSED"
        has "$(</home/alice/job.ib-preflight.7.lab.n1)" 'n1: job refused'
        rm /home/alice/job.*
    done
    equal "$(find /home/{alice/work,bob} /etc / -maxdepth 1 -name '*.ib-preflight.*')" ''
    equal "$(count "$(logged)" outcome=refused)" 6
}

@test "a link, a FIFO or a file under the file's name is left as it is" {
    close_device n1
    local name=$WORK/job.ib-preflight.7.lab.n1
    as alice bash -c "echo mine >~/precious; ln -s ~/precious $name; mkfifo $name.2; ln -s /etc/made-by-root $name.3"
    mom first $STRICT
    equal "$output" "$REFUSED"
    equal "$(</home/alice/precious) $(stat -c %a /home/alice/precious)" 'mine 644'
    [[ ! -e /etc/made-by-root && -p $name.2 ]]
    has "$(<"$name.4")" 'job refused'
}

@test "by hand, or with too few arguments, it changes nothing and says how it is used" {
    run -2 limited 65536 $PROLOGUE 7.lab alice alice job nodes=1 batch ''
    has "$output" mom_priv/prologue 'nothing was changed'
    # Under pbs_mom any failure would requeue the job, or take the node down.
    run -0 --separate-stderr limited 65536 /opt/mom/pbs_mom /opt/lab/guest/stand-in-mom first $PROLOGUE 7.lab
    equal "$output" "$UNTOUCHED"
    has "$stderr" '"$@"'
    has "$(logged)" 'the prologue did nothing'
}
