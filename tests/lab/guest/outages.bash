# shellcheck shell=bash
# Outages of a link, and how many of them `health` has counted.
# shellcheck disable=SC2154 # bats sets $output

# flap TIMES [INTERFACE]
flap() {
    local outage
    for ((outage = 0; outage < $1; ++outage)); do
        printf 'link set %s %s\n' "${2:-lab0}" down "${2:-lab0}" up
    done | ip -batch -
}

# outages_are COUNT [WRAPPER...]: the sum over all ports, by a run of `health` that passes.
outages_are() {
    run -0 "${@:2}" ib-preflight health --format=prometheus
    equal "$(awk '/^ib_preflight_port_outages/ { sum += $2 } END { print sum }' <<<"$output")" "$1"
}
