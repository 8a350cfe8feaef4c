# shellcheck shell=bash
# bash completion for ib-preflight. Flags come from --help, so they are never out of date.

_ib_preflight() {
    local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]} subcommand=check words=
    local subcommands='check fabric run health retest explain summary capture config' kind=()
    [[ $COMP_CWORD == 1 || " $subcommands " != *" ${COMP_WORDS[1]} "* ]] || subcommand=${COMP_WORDS[1]}
    # bash splits --flag=value into three words.
    [[ $flag != = ]] || flag=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $word != = ]] || word=

    case $flag in
        --mode) words='off observe fix strict fabric' ;;
        --whole-job) words='no nodes fabric' ;;
        --probe) words='none quick full' ;;
        --link-layer) words='auto infiniband ethernet' ;;
        --check-jobs) words='all multi-node' ;;
        --format)
            words='text json'
            [[ $subcommand != health ]] || words+=' line prometheus'
            ;;
        --user | --health-user) kind=(-u) ;;
        --) kind=(-c) ;;
        *)
            if [[ $word == -* ]]; then
                words=$("${COMP_WORDS[0]}" "$subcommand" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]+' | sort -u)
            elif [[ $COMP_CWORD == 1 ]]; then
                words=$subcommands
            fi
            ;;
    esac
    mapfile -t COMPREPLY < <(compgen "${kind[@]}" -W "$words" -- "$word")
}

complete -o default -F _ib_preflight ib-preflight
