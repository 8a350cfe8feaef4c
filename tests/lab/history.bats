#!/usr/bin/env bats
# What `health` remembers of a real link, and what its file survives.
# shellcheck disable=SC2154 # `run` sets stderr
load guest/testing
load guest/outages

STATE=/var/lib/ib-preflight

setup() {
    start_clean
    # A quarter of this is what the disk is given, and the emulator can stall for seconds.
    settings timeout=60s
    undo ip link set lab0 up
}

# later SECONDS COMMAND...: the kernel shows it a longer uptime.
later() { unshare --time --fork --boottime "$1" "${@:2}"; }

# with_mount SOURCE TARGET COMMAND...: only COMMAND sees it.
with_mount() {
    # shellcheck disable=SC2016 # the inner shell expands it
    unshare --mount sh -c 'mount --bind "$1" "$2" && shift 2 && exec "$@"' - "$@"
}

@test "a link that flaps is named at its third outage, and clears after 24 hours or with --forget" {
    flap 5
    outages_are 0
    flap 2
    run -0 ib-preflight health --format=line
    equal "$output" 'OK ib-preflight'
    ip link set lab0 down
    run -1 ib-preflight health --format=json
    equal "$(codes)" port-down,link-flapping
    has "$(finding link-flapping message)" 'rxe0:1 went down 3 times within the last'
    ip link set lab0 up
    run -1 later 85800 ib-preflight health --format=line --fail=link-flapping
    has "$output" 'ERROR ib-preflight: link-flapping'
    run -0 later 86400 ib-preflight health --format=line
    equal "$output" 'OK ib-preflight'

    flap 3
    outages_are 3 later 86400
    run -3 as alice ib-preflight health --forget
    has "$output" "--forget: cannot write to $STATE: Permission denied"
    run -0 later 86400 ib-preflight health --forget --format=line
    equal "$output" 'OK ib-preflight'
}

@test "an adapter that counts no outages of its own goes by its interface's carrier" {
    local hidden=(with_mount "$BATS_TEST_TMPDIR" /sys/class/infiniband/rxe0/ports/1/hw_counters)
    outages_are 0 "${hidden[@]}"
    printf 'link set lab0 carrier %s\n' off on off on off on | ip -batch -
    eventually grep -q ACTIVE /sys/class/infiniband/rxe0/ports/1/state
    outages_are 3 "${hidden[@]}"
}

@test "a rename and a clock step keep the count; a reload, a reboot and another card add nothing" {
    undo ip link delete lab9
    add_adapter 9
    outages_are 0
    flap 1 lab9
    rdma dev set rxe9 name renamed
    outages_are 1
    has "$output" 'ib_preflight_port_outages{device="renamed",port="1"} 1'

    # A controller that has seen the later date schedules no batch job until that date comes again.
    stop_slurm
    date -s '+3 days'
    run outages_are 1
    date -s '-3 days'
    equal "$status" 0
    outages_are 1

    # The new device has counted more outages than the old one had.
    reload() {
        rdma link delete "$1"
        ip link set lab9 address "$2"
        rdma link add rxe9 type rxe netdev lab9
        chmod 666 /dev/infiniband/*
        flap "$3" lab9
    }
    reload renamed "$(</sys/class/net/lab9/address)" 5
    outages_are 1

    flap 3 lab9
    cp /proc/sys/kernel/random/uuid "$BATS_TEST_TMPDIR/boot_id"
    outages_are 1 with_mount "$BATS_TEST_TMPDIR/boot_id" /proc/sys/kernel/random/boot_id

    reload rxe9 02:00:00:00:00:09 12
    outages_are 0
}

# bats test_tags=long
@test "a kill at any step of the save leaves a whole file, and loses no outage" {
    outages_are 0
    local call outages=0 before
    # Only the worker that saves makes these calls on these files.
    for call in openat:lock flock:lock unlink:new openat:new write:new rename:new close:lock; do
        before=$(<$STATE/history.json)
        flap 1
        ((++outages))
        run -0 strace -f -qq -o /dev/null -P "$STATE/history.${call#*:}" -e "inject=${call%:*}:signal=KILL" ib-preflight health
        has "$output" '[history-lost]' 'killed by signal 9'
        [[ $call == close:* ]] || equal "$(<$STATE/history.json)" "$before"
    done
    outages_are "$outages"
    lacks "$output" history-lost
    equal "$(cd $STATE && echo *)" 'history.json history.lock'
}

@test "a full, a read-only and a frozen disk cost a note, and the old history still counts" {
    mkdir $STATE
    undo umount $STATE
    mount -t tmpfs -o size=8k,mode=755 tmpfs $STATE
    outages_are 0
    flap 3
    head -c 4096 /dev/zero >$STATE/filler
    run -0 ib-preflight health --format=json
    equal "$(codes)" link-flapping
    has "$(finding history-lost cause)" 'No space left on device'
    rm $STATE/filler
    mount -o remount,ro $STATE
    run -0 ib-preflight health --format=json
    equal "$(codes)" link-flapping
    has "$(finding history-lost cause)" 'Read-only file system'
    mount -o remount,rw $STATE
    outages_are 3
    lacks "$output" history-lost

    freeze_filesystem
    fsfreeze --unfreeze /run/lab/frozen
    chmod +t /run/lab{,/frozen}
    fsfreeze --freeze /run/lab/frozen
    run -0 timeout 60 ib-preflight health --format=json --timeout=8s --state-dir=/run/lab/frozen/state
    equal "$(finding history-lost cause)" '/run/lab/frozen/state gave no answer within 2 s'
}

@test "a history that others can write is not believed" {
    outages_are 0
    flap 1
    outages_are 1
    chmod 666 $STATE/history.json
    outages_are 0
}

# bats test_tags=long
@test "a counter that never answers costs its reading, and neither the verdict nor the history" {
    outages_are 0
    flap 1
    run -0 timeout 60 strace -f -qq -o "$BATS_TEST_TMPDIR/trace" -P /sys/class/infiniband/rxe0/ports/1/hw_counters/link_downed \
        -e inject=openat:signal=STOP ib-preflight health --format=prometheus --timeout=8s
    has "$(<"$BATS_TEST_TMPDIR/trace")" 'stopped by SIGSTOP'
    has "$output" 'ib_preflight_usable_ports 1'
    lacks "$output" 'ib_preflight_port_outages{'
    outages_are 1
}

@test "runs at once, while the link flaps, count each outage once" {
    outages_are 0
    local run runs=()
    for run in 1 2 3 4 5 6; do
        ib-preflight health --format=json >"$BATS_TEST_TMPDIR/$run" 3>&- &
        runs+=($!)
        flap 1
    done
    # One that meets the link going down may fail its probe.
    wait "${runs[@]}" || true
    equal "$(jq -s 'length' "$BATS_TEST_TMPDIR"/[1-6])" 6
    lacks "$(cat "$BATS_TEST_TMPDIR"/[1-6])" history-lost
    outages_are 6
}

@test "only health reads counters, as its user, and a state_dir of another user's is not used" {
    files_of() { { strace -f -qq -e trace=%file,setresuid "$@" >/dev/null; } 2>&1; }
    run -0 limited unlimited files_of ib-preflight run --mode=strict -- true
    has "$output" /dev/infiniband/uverbs0
    equal "$(count "$output" 'counters\|carrier\|/var/lib/ib-preflight\|/sys/module/nvidia\|/vpd')" 0
    run -0 files_of ib-preflight health
    has "${output#*setresuid(65534}" hw_counters/link_downed
    lacks "${output%%setresuid(65534*}" /ports/

    run -0 ib-preflight health --format=json --state-dir=/home/alice/state
    equal "$(finding history-lost cause)" 'others than root can change /home/alice'
    [[ ! -e /home/alice/state ]]
}

@test "health notes the off switch, and a plugin that Slurm does not load" {
    start_slurm
    plugstack
    run -0 ib-preflight health --format=json
    equal "$(finding not-enforced subject)" /etc/slurm/plugstack.conf
    lacks "$(srun --help)" --ib-preflight
    plugstack optional
    run -0 ib-preflight health --format=prometheus
    has "$output" 'ib_preflight_not_enforced 0'
    has "$(srun --help)" --ib-preflight
    touch /etc/ib-preflight.off
    run -0 ib-preflight health --format=prometheus
    has "$output" 'ib_preflight_not_enforced 1' 'subject="/etc/ib-preflight.off"'
}
