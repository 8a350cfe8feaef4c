# shellcheck shell=bash
# A Torque cluster on n1 and n2, whose pbs_mom have 64 KiB of locked memory. Jobs are started with
# qrun, unless a test starts the scheduler.
PATH+=:/opt/torque/bin:/opt/torque/sbin
TORQUE_HOME=/var/spool/torque

make_torque_home() {
    mkdir -p "$1"/{aux,checkpoint,job_logs,mom_logs,mom_priv/jobs,sched_logs,sched_priv,server_logs,spool,undelivered} \
        "$1"/server_priv/{accounting,acl_groups,acl_hosts,acl_svr,acl_users,arrays,credentials,jobs,queues}
    chmod 1777 "$1"/{spool,undelivered,checkpoint}
    echo lab >"$1/server_name"
    echo PATH=/bin:/usr/bin:/opt/torque/bin >"$1/pbs_environment"
    # shellcheck disable=SC2016 # Torque's own syntax
    printf '%s\n' '$pbsserver lab' '$usecp *:/home /home' '$status_update_time 5' >"$1/mom_priv/config"
}

start_torque() {
    cp -a /lab/torque /opt/torque
    chown -R root: /opt/torque
    echo /opt/torque/lib >/etc/ld.so.conf.d/zz-torque.conf
    ldconfig
    # Torque wants each name to be a host's first, and not on 127.0.0.1.
    ip address add 192.0.2.100/32 dev lo
    printf '%s\n' '127.0.0.1 localhost' '192.0.2.100 '{lab,n1,n2} >/etc/hosts
    make_torque_home $TORQUE_HOME
    make_torque_home $TORQUE_HOME-n1
    make_torque_home $TORQUE_HOME-n2
    detached trqauthd
    # With mounts of its own, so that a test can give it other users than the nodes have.
    detached unshare --mount pbs_server -t create -f
    eventually qmgr -c 'create queue batch queue_type=execution, enabled=true, started=true'
    qmgr -c 'set server default_queue=batch, keep_completed=600, operators=root@lab, managers=root@lab'
    qmgr -c 'create node n1 np=4, mom_service_port=30011, mom_manager_port=30012'
    qmgr -c 'create node n2 np=4, mom_service_port=30021, mom_manager_port=30022'
    start_mom n1
    start_mom n2
    eventually moms_are_free
}

start_mom() {
    detached on "$1" prlimit --memlock=65536 pbs_mom -m -M "300${1#n}1" -R "300${1#n}2" -d "$TORQUE_HOME-$1"
}

start_scheduler() {
    printf '%s\n' 'by_queue: true ALL' 'sort_by: no_sort ALL' >$TORQUE_HOME/sched_priv/sched_config
    touch $TORQUE_HOME/sched_priv/{resource_group,holidays,dedicated_time}
    detached pbs_sched
    undo stop_daemon $TORQUE_HOME/sched_priv/sched.lock
    undo qmgr -c 'set server scheduling=false'
    qmgr -c 'set server scheduler_iteration=5, scheduling=true'
}

mom_pid() { tr -dc 0-9 <"$TORQUE_HOME-$1/mom_priv/mom300${1#n}1.lock"; }

moms_are_free() { [[ $(pbsnodes -l free | wc -l) == 2 ]]; }
