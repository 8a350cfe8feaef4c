#!/usr/bin/env bats
# Each row of a table is put to real NCCL, real UCX and `fabric` on four guests, and they must agree.
# Where both libraries work, nothing is refused. Where one fails, the printed fix must make it work.
# shellcheck disable=SC2016,SC2034 # jq expands its own variables; `everywhere` reads NODES
load guest/testing
load guest/cluster

setup_file() { start_slurm; }

setup() {
    needs_nccl
    cd /home/alice || return
    undo everywhere network flat
    undo rm -f .nccl.conf other.conf
}

# The columns are the network, what NCCL and UCX do on it, our verdict, whom we exclude, our findings above a note,
# the fix, and the job's variables or FILE:LINE. A library with "-" is not run, since the job is not its or
# chance decides. Wildcards also stand for what chance decides.
# The fix is `commands` where we print some. Otherwise it is NETWORK:WORD: our words must have that one, and the
# nodes that we name are then rebuilt as in that network.
networks() {
    cat <<'ROWS'
flat                  works works pass -  -                               -
flat                  fails -     pass -  rails-isolated                  commands       NCCL_CROSS_NIC=2
joined_rails          works -     pass -  -                               -              NCCL_CROSS_NIC=2
routed                works works pass -  -                               -
missing_route         fails fails fail n3 link-unreachable                routed:route
ipv6                  works works pass -  -                               -
routed_ipv6           fails fails pass -  fabric-split                    commands
vrf                   works works pass -  -                               -
bond                  works works pass -  -                               -
degraded_bond         works works pass -  bond-degraded                   -
shared_subnet         fails fails ???? -  *roce-shared-subnet             commands
shared_subnet_arp_set works works pass -  -                               -
shared_subnet_routed  works works pass -  -                               -
front_end             fails works pass -  -                               commands
swapped_names         works works pass -  -                               -
swapped_cables        fails fails fail n3 link-unreachable                flat:swapped
slow_arp              works fails pass -  link-unreachable                flat:ARP
dropped_class         works fails pass -  fabric-split                    commands
dropped_class         fails -     fail -  fabric-split                    commands       NCCL_CROSS_NIC=0 NCCL_IB_TC=106
dropped_datagrams     works fails pass -  link-lossy                      flat:datagrams
bad_path              fails -     pass -  path-lossy                      flat:switches
ROWS
}

# On a routed network a wrong GID cannot work by luck. Its address is GID 1.
nccl_settings() {
    cat <<'ROWS'
routed works - pass - -                     -        NCCL_IB_HCA=rxe NCCL_IB_DISABLE=true NCCL_IB_GID_INDEX=1 NCCL_IB_PKEY=0 NCCL_SOCKET_IFNAME=^vlan,rail,lo
routed works - pass - -                     -        NCCL_IB_HCA=^rxe1 NCCL_IB_ADDR_RANGE=10.0.0.0/15 NCCL_IB_SL=1 NCCL_IB_TC=32 NCCL_COMM_ID=192.0.2.2:29500
routed works - pass - env-no-such-device    -        NCCL_IB_HCA=rxe0,^rxe1 NCCL_SOCKET_IFNAME==eth0 NCCL_SOCKET_FAMILY=AF_INET6
routed fails - pass - env-disables-rdma     commands NCCL_IB_HCA==rxe
routed fails - pass - env-disables-rdma     commands NCCL_IB_DISABLE=1
routed fails - pass - env-no-such-interface commands NCCL_SOCKET_IFNAME=eth7
routed fails - fail - env-bad-gid*          commands NCCL_IB_GID_INDEX=0
routed fails - fail - env-bad-gid*          commands NCCL_IB_GID_INDEX=5
routed fails - fail - env-bad-gid*          commands NCCL_IB_ADDR_FAMILY=AF_INET6
routed fails - fail - env-bad-gid*          commands NCCL_IB_ADDR_RANGE=172.16.0.0/12
routed works - pass - -                     -        NCCL_IB_ROCE_VERSION_NUM=1
routed works - pass - -                     -        '/etc/nccl.conf:export NCCL_IB_HCA=mlx5' /etc/nccl.conf:NCCL_IB_DISABLE=1 .nccl.conf:NCCL_IB_DISABLE=0
routed fails - pass - env-disables-rdma     commands '/etc/nccl.conf:NCCL_IB_HCA=rxe0 # the first rail'
routed fails - pass - env-disables-rdma     commands '.nccl.conf:NCCL_IB_HCA="rxe0"'
routed fails - pass - env-disables-rdma     commands NCCL_CONF_FILE=/home/alice/other.conf other.conf:NCCL_IB_DISABLE=1 .nccl.conf:NCCL_IB_DISABLE=0
ROWS
}

job_variables() { mapfile -t job < <(env | grep -E '^(NCCL|UCX)_'); }

# Each of these two runs its library between n2 and n3, and says `works` or `fails`. It is given what the table expects,
# and shortens the timeouts only if that is a failure, so that a busy host cannot fail a sound network.

nccl_says() {
    local job rank ranks=() said=works flags=() folder=/home/alice/ring.$SRANDOM
    job_variables
    [[ $1 == works ]] || job+=("${IMPATIENT_NCCL[@]}")
    # With this many flows, some are sure to take a bad path.
    [[ $network != bad_path ]] || job+=(NCCL_IB_QPS_PER_CONNECTION=8)
    # NCCL decides to cross by where the GPUs are, so here the variable has to.
    ((${NCCL_CROSS_NIC:-0} == 0)) || flags=(--cross)
    for rank in 0 1; do
        on n$((rank + 2)) as alice env NCCL_DEBUG=WARN "${job[@]}" "$NCCL_RING" "${flags[@]}" "$folder" $rank 2 >"$logs/nccl.$rank" &
        ranks+=($!)
    done
    for rank in "${ranks[@]}"; do wait "$rank" || said=fails; done
    echo $said
}

# On Soft-RoCE, ucx_perftest sometimes hangs on a sound network, and so has three tries to work.
ucx_says() {
    local said
    for _ in 1 2 3; do
        said=$(run_ucx "$1")
        [[ $1 == works && $said == fails ]] || break
    done
    echo "$said"
}

run_ucx() {
    local job server said=works test=(ucx_perftest -t tag_bw -s 65536 -n 4 -w 1 -E sleep -f)
    job_variables
    # The first two are for Soft-RoCE, as in mpi.bash. The last two make UCX abort at its first error.
    job+=(UCX_UD_VERBS_ETH_DGID_CHECK=n UCX_RC_VERBS_TX_CQ_MODERATION=0 UCX_IB_RX_QUEUE_LEN=256 UCX_IB_TX_BUFS_GROW=64
        UCX_LOG_LEVEL=info UCX_LOG_LEVEL_TRIGGER=error UCX_HANDLE_ERRORS=none)
    [[ $1 == works ]] || job+=(UCX_RC_TIMEOUT=250ms UCX_RC_RETRY_COUNT=6 UCX_UD_TIMEOUT=2s)
    ucx_end n3 "${job[@]}" "${test[@]}" &
    server=$!
    on n3 eventually grep -q ':3419 00000000:0000 0A' /proc/net/tcp
    ucx_end n2 "${job[@]}" "${test[@]}" n3 || said=fails
    wait $server && grep -q 'tag(rc_verbs/rxe' "$logs/ucx.n2" || said=fails
    echo $said
}

# If one end fails, the other may wait for ever.
ucx_end() {
    on "$1" as alice timeout -k 2 40 env "${@:2}" >"$logs/ucx.$1" && return
    on "n$((5 - ${1#n}))" pkill -x ucx_perftest || true
    false
}

run_fabric() {
    as alice srun -N4 --mpi=pmi2 ib-preflight fabric --format=json --fabric-timeout=60s >"$logs/report" 2>"$logs/errors" || true
}

# The verdict, the excluded nodes and the codes, as the table has them.
we_say() {
    jq -r '[.verdict, .exclude, ([.findings[] | select(.severity != "note") | .code] | unique | join(","))] |
        map(if . == "" then "-" else . end) | join(" ")' "$logs/report"
}

# Answers that are still on their way would be remembered.
forget_neighbours() {
    on n3 eventually nothing_is_delayed
    everywhere ip neighbour flush dev rail0
}

# meanwhile COMMAND...: the three share one ARP table, so where that matters they take turns.
meanwhile() {
    if [[ $network == slow_arp ]]; then forget_neighbours && "$@"; else "$@" & fi
}

# ask_libraries NCCL UCX: each is what is expected of it, or "-".
ask_libraries() {
    echo - | tee "$logs/nccl" >"$logs/ucx"
    [[ $1 == - ]] || meanwhile nccl_says "$1" >"$logs/nccl"
    [[ $2 == - ]] || meanwhile ucx_says "$2" >"$logs/ucx"
    wait
}

# A user's command changes the job's environment, and an administrator's runs on each node that the finding names.
apply_commands() {
    local nodes who command
    while IFS=$'\t' read -r nodes who command; do
        if [[ $who == user || $command == export* || $command == unset* ]]; then
            eval "$command"
        else
            on_nodes "$nodes" eval "$command"
        fi
    done < <(jq -r '.findings[] | (.variants // [.])[] | select(.command) |
        "\(.nodes)\t\(.remedy | split(":")[0])\t\(.command | gsub("\n"; "; "))"' "$logs/report")
}

on_nodes() (
    mapfile -t NODES < <(scontrol show hostnames "$1" | sort -u)
    everywhere "${@:2}"
)

# repair NETWORK WORD
repair() {
    # The lab's switches are filters on every node.
    [[ $2 != switches ]] || { has "$(<"$logs/report")" switches && everywhere network "$1"; return; }
    on_nodes "$(jq -r --arg word "$2" '[.findings[] | (.variants // [.])[] |
        select("\(.cause) \(.remedy)" | contains($word)) | .nodes] | join(",") | if . == "" then error("no fix says " + $word) end' \
        "$logs/report")" network "$1"
}

# set_up_job ASSIGNMENT|FILE:LINE...
set_up_job() {
    local word
    rm -f .nccl.conf other.conf /etc/nccl.conf
    for word; do
        if [[ $word == *.conf:* ]]; then echo "${word#*:}" >>"${word%%:*}"; else export "${word?}"; fi
    done
    [[ ! -e /etc/nccl.conf ]] || everywhere write_file /etc/nccl.conf "$(</etc/nccl.conf)"
}

# shellcheck disable=SC2053 # it is a pattern
matches() { [[ $1 == $2 ]] || equal "$@"; }

agrees() {
    local nccl=$1 ucx=$2 verdict=$3 excluded=$4 codes=$5 fix=$6
    set_up_job "${@:7}"
    meanwhile run_fabric
    ask_libraries "$nccl" "$ucx"
    [[ -s $logs/report ]]
    local answers
    answers="$(<"$logs/nccl") $(<"$logs/ucx") $(we_say)"
    [[ $answers == *fails* ]] || has "$answers" ' pass - '
    if [[ $answers == *fails* ]]; then
        if [[ $fix == *:* ]]; then repair "${fix%:*}" "${fix#*:}"; else apply_commands; fi
        nccl=${nccl/works/-} ucx=${ucx/works/-}
        ask_libraries "${nccl/fails/works}" "${ucx/fails/works}"
        equal "$answers; after the fix: $(<"$logs/nccl") $(<"$logs/ucx")" "$answers; after the fix: ${nccl/fails/works} ${ucx/fails/works}"
    fi
    matches "$answers" "$1 $2 $verdict $excluded $codes"
}

# blames_no_other RUNS, and a row.
blames_no_other() {
    local run
    set_up_job "${@:8}"
    for ((run = 1; run <= $1; run++)); do
        [[ $network != slow_arp ]] || forget_neighbours
        run_fabric
        matches "run $run: $(we_say | cut -d' ' -f1,2)" "run $run: $4 $5"
    done
}

# for_each_row COMMAND...: builds each row's network, and gives the command the other columns. It goes on after a failure.
for_each_row() {
    local network row built='' wrong=0 logs=$BATS_TEST_TMPDIR/logs start
    while read -r network row; do
        start=$SECONDS
        set -f && eval "row=($row)" && set +f
        [[ $network == "$built" ]] || everywhere network "$network"
        built=$network
        rm -rf "$logs" && mkdir "$logs"
        # Not in a condition, where a failed step would not end it.
        (
            trap - DEBUG ERR
            "$@" "${row[@]}"
        ) </dev/null &
        if ! wait $!; then
            wrong=1
            echo "^ $network ${row[*]}"
            jq -r '.findings[] | (.variants // [.])[] | [.severity, .code, .nodes, .message, .cause, .remedy, .command] | tojson' "$logs/report" || true
            grep -shE ' WARN | ERROR |Fatal|nccl-ring: rank|srun:' "$logs"/{nccl.?,ucx.*,errors} | grep -v 'real path' | head -n 8
        fi
        [[ ${row[*]} != */etc/nccl.conf* ]] || everywhere rm -f /etc/nccl.conf
        echo "# $((SECONDS - start)) s: $network ${row[*]:6}" >&3
    done
    return $wrong
}

# One row for each way in which the three can agree: a sound network, a node's fault, one library's, a variable and a file.
SAMPLE='^(flat|missing_route|dropped_class) |NCCL_IB_GID_INDEX=5|NCCL_IB_HCA="rxe0"'

@test "on a sample of networks, variables and files, we agree with NCCL and UCX" {
    for_each_row agrees < <({ networks && nccl_settings; } | grep -E "$SAMPLE")
}

# bats test_tags=long
@test "so we do on all the others" {
    for_each_row agrees < <({ networks && nccl_settings; } | grep -vE "$SAMPLE")
}

@test "the full probe does not fail a port in a VRF" {
    everywhere network vrf
    run -0 on n3 as alice ib-preflight check --probe=full --format=json
    equal "$(codes)" ''
}

# bats test_tags=long
@test "no healthy node is blamed, in 20 runs on each network" {
    for_each_row blames_no_other 20 < <(networks)
}
