ib_preflight(8)

# NAME

ib_preflight - Slurm plugin that raises limits and checks RDMA at each launch

# SYNOPSIS

In plugstack.conf:

*optional ib_preflight.so* [_key_=_value_...]

# DESCRIPTION

The plugin raises each task's locked-memory limit to the site's setting. Once
for each node and step, it then tries the adapters as the job's user, and checks
the job's NCCL, UCX and MPI settings. If the mode calls for a refusal, the step
ends on every node, with a message that names the node, the cause and the fix.

Under the mode strict, a batch job checks all of its nodes before its script
starts. If it is refused by then, it runs again on other nodes or waits for the
repair. Where the site has set that mode, root then checks the node and drains
it if it is broken. See *whole_job*, *requeue* and *drain*.

List the plugin after pyxis, and it checks each step's container image. Listed
before pyxis, it checks only the host.

Give the plugin's full path unless it is in Slurm's PluginDir. Its arguments are
the settings of *ib-preflight.conf*(5), and override that file. *config=*_PATH_
names another file.

Keep the line *optional*, which refuses jobs just as *required* does. A required
plugin that fails to load stops srun, sbatch and slurmd. The plugin must be
rebuilt for each Slurm YY.MM.

# OPTIONS

*--ib-preflight*=_MODE_
	For *srun*, *sbatch* and *salloc*. It picks the mode off, observe, fix, strict
	or fabric for a job, as far as *user_modes* allows. *IB_PREFLIGHT*=_MODE_ in
	the job's environment does the same, and the option wins over it.

# SYSLOG

A node logs one line for a step, with the tag ib-preflight, if it raised a limit
or found a fault, or if the user picked the mode off. In observe and fix too,
*would_refuse=* lists the findings for which strict would refuse the step.
*ib-preflight summary* reads these lines.

# FILES

/usr/share/ib-preflight/plugstack.conf
	To enable the plugin on one host, link this into a folder that plugstack.conf
	includes. The name zz-ib-preflight.conf sorts after pyxis.conf.

/etc/ib-preflight.off
	While this file exists the plugin does nothing, but the option is still
	accepted.

# SEE ALSO

*ib-preflight*(1), *ib-preflight.conf*(5), *spank*(8), and slurm.md in the manual
in /usr/share/doc/ib-preflight.
