# shellcheck shell=bash
# For benchmarks. A figure is the median, over alternating rounds, of one command's time divided
# by its peer's, with the quartiles as its spread.

missed=0

# within TITLE VALUE TARGET [REMARK]: the target may be "none".
within() {
    local verdict="at most $3"
    if [[ $3 == none ]]; then
        verdict=
    elif [[ $(jq -n "$2 <= $3") == true ]]; then
        verdict+=' ok'
    else
        verdict+=' MISSED' missed=1
    fi
    printf '%-50s %6s  %-20s %s\n' "$1" "$2" "$verdict" "${4-}"
}

# ratio TITLE TARGET ROUNDS HYPERFINE-ARGUMENT...: the last two are the command and its peer.
ratio() { figure '[.[0], .[1], 1]' "$@"; }

# The same for what the first of three commands takes beyond the second, in percent of the third.
share() { figure '[.[0] - .[1], .[2], 100]' "$@"; }

# Its first argument turns a round's times into [the cost, what it is divided by, a factor].
figure() {
    local parts=$1
    shift
    local rounds round median remark
    rounds=$(mktemp -d)
    for ((round = 0; round < $3; ++round)); do
        hyperfine -N --style none --export-json "$rounds/$round" "${@:4}" >/dev/null 2>"$rounds/.errors" ||
            { cat "$rounds/.errors" && return 1; }
    done
    read -r median remark < <(jq -rs '
        def at(f): sort | .[(length - 1) * f | round];
        def two: . * 100 | round / 100;
        def ms(i): map(.[i] * 1000) | at(0.5) | round;
        map([.results[].median] | '"$parts"') | map(.[0] / .[1] * .[2]) as $r
        | "\($r | at(0.5) | two) (\($r | at(0.25) | two) to \($r | at(0.75) | two); \(ms(0)) ms against \(ms(1)))"' "$rounds"/*)
    rm -r "$rounds"
    within "$1" "$median" "$2" "$remark"
}

all_met() { ((missed == 0)); }
