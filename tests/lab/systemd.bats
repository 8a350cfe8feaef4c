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
