#!/usr/bin/env bats
# The shipped alerts, under Debian's Prometheus and node_exporter on loopback. COMMAND is the built
# ib-preflight.
bats_require_minimum_version 1.5.0

eventually() {
    local end=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < end)) || { echo "gave up waiting for: $*" && tail ./*.log && return 1; }
        sleep 0.1
    done
}

# serve NAME COMMAND...: on a port that the kernel picks, which it leaves in NAME.address.
serve() {
    "${@:2}" --web.listen-address=127.0.0.1:0 >"$1.log" 2>&1 3>&- &
    echo $! >>pids
    eventually grep -q 'Listening on' "$1.log"
    sed -n 's/.*Listening on.* address=\(127\.0\.0\.1:[0-9]*\).*/\1/p' "$1.log" | grep . >"$1.address"
}

setup_file() {
    install -D "$COMMAND" "$BATS_FILE_TMPDIR/bin/ib-preflight"
    cp "$BATS_TEST_DIRNAME/../packaging/alerts.yml" "$BATS_FILE_TMPDIR"
    cd "$BATS_FILE_TMPDIR" || return
    mkdir textfiles
    serve exporter prometheus-node-exporter --collector.disable-defaults --collector.textfile --collector.textfile.directory=textfiles
    cat >prometheus.yml <<YAML
global: {scrape_interval: 250ms, evaluation_interval: 250ms}
rule_files: [alerts.yml]
scrape_configs: [{job_name: node, static_configs: [{targets: ['$(<exporter.address)']}]}]
YAML
    serve prometheus prometheus --config.file=prometheus.yml --storage.tsdb.path=data
}

teardown_file() { xargs kill <"$BATS_FILE_TMPDIR/pids"; }

setup() { cd "$BATS_FILE_TMPDIR" || return; }

# export_health [FLAG...]: as the manual has it. The probe stays the caller, who owns this folder.
export_health() {
    "${within[@]}" bin/ib-preflight health --format=prometheus --health-user=root --state-dir="$PWD/state" "$@" >textfiles/ib.tmp || true
    mv textfiles/ib.tmp textfiles/ib_preflight.prom
}

# alert_is NAME STATE: the state is empty for an alert that is not active.
alert_is() {
    local answer
    answer=$(curl -sf --noproxy '*' "http://$(<prometheus.address)/api/v1/alerts") &&
        [[ $(jq -r --arg name "$1" '[.data.alerts[] | select(.labels.alertname == $name) | .state] | unique | join(",")' <<<"$answer") == "$2" ]]
}

@test "an alert fires while Slurm does not load the installed plugin, and clears when it does" {
    install -D /dev/null share/ib-preflight/plugstack.conf
    touch slurm.conf
    export SLURM_CONF=$PWD/slurm.conf
    export_health
    eventually alert_is RdmaCheckNotEnforced firing
    echo 'optional ib_preflight.so' >plugstack.conf
    export_health
    eventually alert_is RdmaCheckNotEnforced ''
}

@test "a node that fails is pending, and clears when it passes" {
    export_health --ports=absent0
    eventually alert_is RdmaNodeUnfit pending
    export_health --min-ports=0 --ignore-devices='*'
    eventually alert_is RdmaNodeUnfit ''
}

@test "so is a node whose link a retest has blamed, until one passes" {
    ((EUID == 0)) || skip 'only a file of root counts'
    install -D -m 644 "$BATS_TEST_DIRNAME/stored/1.2/retest.json" state/retest.json
    export_health --min-ports=0 --ignore-devices='*'
    promtool check metrics <textfiles/ib_preflight.prom
    grep -F 'ib_preflight_finding{code="link-mtu",severity="failure",subject="rxe1:1"} 1' textfiles/ib_preflight.prom
    eventually alert_is RdmaNodeUnfit pending
    echo '{"time":1}' >state/retest.json
    export_health --min-ports=0 --ignore-devices='*'
    eventually alert_is RdmaNodeUnfit ''
}

@test "an alert fires for a port that flaps, and clears with --forget" {
    unshare --mount mount -t tmpfs tmpfs /sys/class || skip 'a made-up adapter takes a mount namespace'
    local port=class/infiniband/mlx5_0/ports/1
    mkdir -p $port/counters
    echo '4: ACTIVE' >$port/state
    # shellcheck disable=SC2016 # the inner shell expands it
    within=(unshare --mount sh -c 'mount --bind class /sys/class && exec "$@"' -)
    echo 0 >$port/counters/link_downed
    export_health
    echo 3 >$port/counters/link_downed
    export_health
    promtool check metrics <textfiles/ib_preflight.prom
    eventually alert_is RdmaLinkDegraded firing
    export_health --forget
    eventually alert_is RdmaLinkDegraded ''
}

@test "the alerts that wait fire when their time has come" {
    cat >waits.yml <<'YAML'
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'ib_preflight_finding{code="port-down",severity="failure"}', values: 1x40}
      - {series: 'ib_preflight_finding{code="acs-enabled",severity="warning"}', values: 1x40}
      - {series: 'ib_preflight_finding{code="link-errors",severity="note"}', values: 1x40}
      - {series: ib_preflight_last_run_timestamp_seconds, values: 0x40}
    promql_expr_test:
      - {eval_time: 9m, expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', exp_samples: []}
      - {eval_time: 29m, expr: *firing, exp_samples: [&unfit {labels: '{alertname="RdmaNodeUnfit"}', value: 1}]}
      - eval_time: 31m
        expr: *firing
        exp_samples:
          - *unfit
          - {labels: '{alertname="RdmaGpuDirectImpaired"}', value: 1}
          - {labels: '{alertname="RdmaCheckStale"}', value: 1}
YAML
    promtool test rules waits.yml
}
