ib_preflight(8)

# NAME

ib_preflight - Slurm plugin that raises limits and checks RDMA at each launch

# SYNOPSIS

*optional ib_preflight.so* [_key_=_value_...]

# DESCRIPTION

To enable the plugin, link /usr/share/ib-preflight/plugstack.conf as
zz-ib-preflight.conf into a folder that plugstack.conf includes. Or write the line
yourself, after pyxis's, with the full path unless it is in PluginDir. Keep it
*optional*, which refuses jobs just as well. A required plugin that fails to load
stops srun, sbatch and slurmd, and drains nodes.

The arguments override *ib-preflight.conf*(5), and *config=*_PATH_ names another
file. *health*, *config* and the Slurm prolog do not see them. While
/etc/ib-preflight.off exists, the plugin only accepts its option.

*--ib-preflight*=_MODE_
	Picks a job's mode in srun, sbatch or salloc, and wins over *IB_PREFLIGHT* in
	the environment. They stop if user_modes forbids it. A node that gets such a
	mode all the same warns, and uses the site's.

# CONFIGLESS SLURM

slurmctld sends plugstack.conf to the nodes, but not /etc/ib-preflight.conf. Put
the include line into the file that it sends, and keep the link and the settings on
each host. Or put the settings on the plugin's line in that file:

```
optional /usr/lib/x86_64-linux-gnu/slurm-wlm/ib_preflight.so mode=strict min_ports=2
```

To give those to *health* and the Slurm prolog too, replace each node's settings
file after scontrol reconfigure:

```
sed -n 's/^optional .*ib_preflight\\.so//p' /run/slurm/conf/plugstack.conf >/etc/ib-preflight.conf
```

# A LAUNCH

Every task raises its limits, the batch step's too, which mpirun's local ranks
inherit. On each node the first task starts the check, and the others wait for up
to timeout plus 3 s, or twice that in an image. The check does not see what Slurm
applies later, such as a propagated ulimit -v or a TaskProlog's variables. A node
prints at most one message, of one line if the step has over 32 nodes. A healthy
launch calls the controller only for whole_job.

When a node refuses a step, its tasks exit, and it runs scancel on the step as the
user so that other nodes do not hang. It first waits, from 1 s on the first node
to 12 s on the 2,000th, to spare the controller. If scancel fails, the user is
told how to end the step. srun exits 137, or 1 if every node refused, and a batch
script goes on. Under --pty the message comes through scontrol notify.

A failed step ends up to timeout later, or fabric_timeout later if its traffic is
tested, and never more than 42 s. When a signal ends a batch script, its other
processes get up to timeout to pass on the nodes' lines. Later lines are only in
syslog. The nodes agree through the job's comment on which of them tests the
traffic, and put the comment back if the links are sound.

# THE WHOLE JOB

The step runs as the job's user and appears in sacct. It overlaps the job's
other steps, binds to no CPU, and leaves stdin and stdout alone. Of the SLURM\_
and SRUN\_ variables it gets only those that lead to the controller. Until the
script starts, the job ignores SIGUSR1 and SIGUSR2, for which it has no trap
yet. With a MaxStepCount below 100, auto starts no step.

A node is left out if it lacks the plugin, has a typo, or has a lower mode than
the job. If one does not answer within fabric_timeout, the job is warned and the
others decide. A batch job retries for up to five minutes if the controller is
away, or if a node is late and slurm.conf has a Prolog.

srun follows its own host's settings. It waits for at most a minute, since its
credential expires, so keep fabric_timeout below cred_expire. An srun -M that
makes its own allocation cannot test the traffic, and is warned.

# REQUEUEING

A job moves if its partitions have enough other nodes for its least size, busy or
not, that are in service and have the CPUs, memory, features and GRES that it
asks for. It stays within its --nodelist. In doubt it waits, as with --spread-job
under Slurm 22.05, but it moves if PrivateData hides the nodes.

If the comment cannot be set, the count is Slurm's Restarts, which includes
preemptions. A requeue takes about ten calls to the controller, which are retried
for up to ten minutes of the job's time limit. Those after the requeue itself get
25 s, which is less than the default KillWait. If it is killed half way, the job
has either failed or is queued, perhaps without the exclusion.

# THE SLURM PROLOG

/usr/libexec/ib-preflight/slurm-prolog takes the flags of *health*. It runs the
sinfo and scontrol that it was built for, or else those on PATH or in
/usr/local/bin, /usr/bin or /bin. It obeys check_jobs, reads no history when a job
runs it, and logs each fault. A node that is already drained or down keeps its
reason, and any other reason is kept after ours.

It ends within timeout plus 50 s, and a quarter of timeout more if the history
hangs. Slurm kills a health check after 60 s, and a prolog after
PrologEpilogTimeout.

# SYSLOG

```
job=43 step=batch user=bob mode=observe outcome=observed findings=device-denied memlock=unlimited node=n2 subjects=rxe0 would_refuse=device-denied
```

A node logs one line for a step, with the tag ib-preflight and the facility
daemon, if it raised a limit, found a warning or worse or would have refused under
strict, or if the user picked off. The line is dropped if syslog is not keeping
up. An empty list is -. Requeues, drains, a failed scancel and an unchecked image
log plain sentences. Look here when mpirun has discarded srun's standard error.

*job*, *user*, *mode*, *node*
	The job, its user and its mode, and the node that the line is about.

*step*
	A number, batch, interactive, run, prologue or prologue.parallel. The host
	that starts the check of a whole job logs step=job, with a line for each
	finding and a host list in *node*.

*outcome*
	started, refused, observed, off, failed (found after a step failed) or tested
	(by fabric --jobid).

*findings*, *subjects*
	The codes of warnings and worse and memlock-raised, and up to 160 characters
	of the ports, devices, variables or files that they are about.

*memlock*, *origin*
	The job's final limit, and where a low one came from.

*memlock_was*, *nofile_was*, *stack_was*
	The earlier value of a raised limit.

*config*
	The file and line of the first invalid setting.

*blamed*
	It is no where nothing shows which node is at fault, and otherwise absent.

*would_refuse*
	The codes for which strict refuses this launch, whatever the mode. A limit that
	strict would raise is not among them, and a typo leaves none.

# SEE ALSO

*ib-preflight*(1), *ib-preflight.conf*(5), *spank*(8), and slurm.md in the manual
in /usr/share/doc/ib-preflight.
