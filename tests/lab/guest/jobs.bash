# shellcheck shell=bash
# Batch jobs on the four guests.

site() { everywhere write_file /etc/ib-preflight.conf "$@"; }
break_node() { on "$1" chmod 600 /dev/infiniband/uverbs{0,1}; }
queue_is_empty() { [[ -z $(squeue -h) ]]; }

# submit NAME [FLAG...]: prints the job's id. Each run of its script adds its nodes to ran.NAME,
# and then runs $SCRIPT. All that it prints is in out.NAME.
submit() {
    printf '%s\n' '#!/bin/bash' "echo \$SLURM_JOB_NODELIST >>ran.$1\${SLURM_ARRAY_TASK_ID:+.\$SLURM_ARRAY_TASK_ID}" "${SCRIPT-}" >"job.$1"
    as alice sbatch --parsable -J "$1" --open-mode=append -o "out.$1" "${@:2}" "job.$1" </dev/null
}

# shown JOB KEY...: their values in `scontrol show job`.
shown() {
    local record key values=()
    record=$(scontrol show job "$1")
    for key in "${@:2}"; do values+=("$(grep -oP -m1 "(?<= $key=)$([[ $key == Comment ]] && echo '.*\S' || echo '\S*')" <<<"$record" || true)"); done
    echo "${values[*]}"
}

is_requeued() { [[ $(shown "$1" JobState Restarts) == "PENDING ${2:-1}" ]]; }

# with_hook PROGRAM SCRIPT: on n1, SCRIPT runs each time that a job calls one of Slurm's programs.
with_hook() {
    undo mv "/usr/bin/$1.real" "/usr/bin/$1"
    mv "/usr/bin/$1"{,.real}
    printf '%s\n' '#!/bin/bash' "((EUID == 0)) || { $2; }" "exec /usr/bin/$1.real \"\$@\"" >"/usr/bin/$1"
    chmod +x "/usr/bin/$1"
}
