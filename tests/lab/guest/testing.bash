# shellcheck shell=bash disable=SC2154 # bats' `run` sets output, stderr and status
# What the lab's tests share.
bats_require_minimum_version 1.5.0
# shellcheck source=tests/lab/guest/node.bash
source /opt/lab/guest/node.bash
# shellcheck source=tests/lab/guest/slurm.bash
source /opt/lab/guest/slurm.bash

# Each test starts with a healthy node, no settings, no history and an empty syslog, in alice's home.
start_clean() {
    rm -f /etc/ld.so.preload /run/lab/fault /etc/ib-preflight.{conf,off}
    rm -rf /var/lib/ib-preflight
    : >/var/log/syslog
    cd /home/alice || return
}

# undo COMMAND...: runs when the test ends, however it ends; the last one first.
undo() {
    undo_list=("$(printf '%q ' "$@")" "${undo_list[@]}")
}

teardown() {
    local command
    for command in "${undo_list[@]}"; do eval "$command" || true; done
}

settings() {
    printf '%s\n' "$@" >/etc/ib-preflight.conf
}

# close_device NODE: only root can open it there.
close_device() {
    undo on "$1" chmod 666 /dev/infiniband/uverbs0
    on "$1" chmod 600 /dev/infiniband/uverbs0
}

# Has each probe add a line to /run/lab/probes; see helpers/faults.cpp.
watch_probes() {
    install -m 666 /dev/null /run/lab/probes
    undo rm -f /etc/ld.so.preload
    echo /usr/lib/lab/libfaults.so >/etc/ld.so.preload
}

# fault ACTION CALL NTH [DEVICE]
fault() {
    watch_probes
    echo "$*" >/run/lab/fault
}

# For the action `freeze`.
freeze_filesystem() {
    if ! mountpoint -q /run/lab/frozen; then
        modprobe loop
        mke2fs -q -t ext4 /var/tmp/frozen.img 8M
        mkdir /run/lab/frozen
        mount -o loop /var/tmp/frozen.img /run/lab/frozen
        chmod 777 /run/lab/frozen
    fi
    undo fsfreeze --unfreeze /run/lab/frozen
    fsfreeze --freeze /run/lab/frozen
}

probe_pid() {
    sed -n '1s/.* pid=\([0-9]*\) .*/\1/p' /run/lab/probes
}

equal() {
    [[ $1 == "$2" ]] || { printf 'got:      %s\nexpected: %s\n' "$1" "$2" && false; }
}

# has TEXT PART...
has() {
    local part
    for part in "${@:2}"; do
        [[ $1 == *"$part"* ]] || { printf 'got:     %s\nlacking: %s\n' "$1" "$part" && return 1; }
    done
}

lacks() {
    [[ $1 != *"$2"* ]] || { printf 'got:      %s\nunwanted: %s\n' "$1" "$2" && false; }
}

# count TEXT PATTERN: matching lines.
count() {
    grep -c -e "$2" <<<"$1" || true
}

logged() {
    sed -n 's/.* ib-preflight: //p' /var/log/syslog
}

# Debian 12's jq takes half a second to start under emulation, ten times as long as gojq. The manual's
# recipes run in shells of their own, and so get the real one.
jq() { gojq "$@"; }

# The codes above a note in the JSON report that `run` caught.
codes() {
    jq -r '[.findings[] | select(.severity != "note") | .code] | join(",")' <<<"$output"
}

# finding CODE KEY, from the same.
finding() {
    jq -r --arg code "$1" "first(.findings[] | select(.code == \$code)).$2" <<<"$output"
}
