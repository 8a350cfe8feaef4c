#!/usr/bin/env bats
# What takes a guest that was booted under systemd.
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; `run` sets stderr
load guest/testing

setup_file() {
    detached start_controller
    # The packaged unit, as a hardened site might have left it.
    mkdir -p /etc/systemd/system/slurmd.service.d
    printf '%s\n' '[Service]' LimitMEMLOCK=65536 'CapabilityBoundingSet=~CAP_SYS_RESOURCE' \
        'Environment="SLURMD_OPTIONS=-N n1"' >/etc/systemd/system/slurmd.service.d/lab.conf
    systemctl daemon-reload
    systemctl start dbus slurmd
    eventually slurmd_answers n1
}

setup() {
    start_clean
    plugstack optional
}

@test "a limit from slurmd.service is named, and the printed fix mends it" {
    run -1 limited 65536 as alice srun -w n1 echo ran
    has "$output" 'cause: inherited from slurmd (slurmd.service), which may not raise it (no CAP_SYS_RESOURCE)' \
        'fix (administrator): set LimitMEMLOCK=infinity with `systemctl edit slurmd`, then restart slurmd'
    local fix
    fix=$(sed -n 's/^    //p' <<<"$output")
    eventually journalctl -q -t ib-preflight -g 'outcome=refused findings=memlock-low memlock=64K origin=slurmd.service'

    run -1 --separate-stderr limited 65536 as alice srun -w n1 --ib-preflight=off ib-preflight --format=json
    equal "$(finding memlock-low cause)" 'inherited from slurmd (slurmd.service)'

    bash -ec "$fix"
    eventually slurmd_answers n1
    run -0 limited 65536 as alice srun -w n1 --ib-preflight=strict bash -c 'ulimit -l'
    equal "$output" unlimited
}

@test "a device cgroup's denial is told from the file's mode" {
    run -1 systemd-run -q --pipe --wait --uid=alice -p LimitMEMLOCK=infinity -p DevicePolicy=closed ib-preflight --format=json
    equal "$(codes): $(finding device-denied cause)" 'device-denied: a device cgroup denies it'
}

@test "any other service is named as the origin of its limit" {
    run -1 systemd-run -q --pipe --wait --uid=alice --unit=batchd -p LimitMEMLOCK=65536 sh -c 'ib-preflight --format=json; exit'
    has "$(finding memlock-low cause)" '(batchd.service)'
}

@test "the journal says what strict would have refused, in each of journalctl's formats" {
    local cursor format
    # With a filter, this systemd's --after-cursor would drop the first line that matches.
    systemd-cat -t mark echo here
    cursor=$(eventually journalctl -t mark -g here >/dev/null && journalctl -t mark -n1 -o json | jq -r .__CURSOR)
    journal() { journalctl -t ib-preflight --cursor="$cursor" "$@"; }
    run -3 ib-preflight summary < <(journalctl -t ib-preflight --since +1h)
    has "$output" 'this log has no line from a launch'

    settings mode=observe
    undo chmod 666 /dev/infiniband/uverbs0
    chmod 600 /dev/infiniband/uverbs0
    as alice salloc -Q -w n1 sh -c 'srun true && srun true'
    as bob srun -w n1 --ib-preflight=off true
    eventually journal -g outcome=off
    for format in short short-iso short-full short-monotonic short-unix cat json json-pretty verbose export; do
        echo "$format"
        run -1 ib-preflight summary --format=json < <(journal -o $format)
        equal "$(jq -c '(.launches[] | select(.code == "device-denied")), .log.unchecked, .log.lines, .log.unreadable_lines' <<<"$output" | paste -sd' ')" \
            '{"code":"device-denied","jobs":1,"nodes":"n1","users":1} {"jobs":1,"nodes":"n1","users":1} 3 0'
    done
    run -1 ib-preflight summary < <(SYSTEMD_COLORS=1 journalctl --cursor="$cursor")
    has "$output" 'strict would have refused 1 job of 1 user (from 3 lines)'

    # Through clush, where n2 has logged nothing.
    clush -w 'n[1-2]' -R exec "journalctl -t ib-preflight --cursor='$cursor' \$([ %h = n1 ] || echo -p emerg)" >logs.txt 2>&1 </dev/null
    run -1 ib-preflight summary --expect='n[1-3]' logs.txt
    has "$output" 'strict would have refused 1 job of 1 user (from 3 lines)' 'did not answer: n3'
}
