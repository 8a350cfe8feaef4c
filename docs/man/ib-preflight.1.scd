ib-preflight(1)

# NAME

ib-preflight - check that jobs can use InfiniBand and RoCE adapters

# SYNOPSIS

*ib-preflight* [*check*] [*--user* _NAME_ | *--sysroot* _DIR_ | *--from* _FILE_] [_OPTION_...]

*ib-preflight capture* [*--user* _NAME_ | *--sysroot* _DIR_] [_OPTION_...]

*ib-preflight fabric* [*--bandwidth*] [*--jobid* _N_] [_OPTION_...]

*ib-preflight run* [*--mode* _MODE_] [_OPTION_...] *--* _COMMAND_...

*ib-preflight health* [*--as-strict*] [*--forget*] [_OPTION_...]

*ib-preflight retest* _NODES_ | *--drained* [*--resume*] [*--peers* _LIST_] [*--bandwidth*] [_OPTION_...]

*ib-preflight explain* [*--format* _FORMAT_] [_FILE_...]

*ib-preflight summary* [*--format* _FORMAT_] [*--expect* _LIST_]... [_FILE_...]

*ib-preflight config* [*--node* _NAME_ | *--suggest*] [_OPTION_...]

# DESCRIPTION

*ib-preflight* checks the locked-memory limit, and tries each RDMA adapter as an
MPI library would. For each fault it names the cause, the fix and who must act.

*check*
	Checks whether you can use RDMA on this node, by the rules of the mode
	strict. It changes nothing and needs no root. With *--user*, root checks as
	another user, under root's own limits. *--sysroot* checks a copy of a node's
	sys/, proc/ and etc/ in _DIR_. *--from* checks a file from *capture*, or
	standard input if _FILE_ is -.

*capture*
	Probes the node as *check* does, and prints what it saw as JSON. That can
	then be checked on any machine, under any settings.

*fabric*
	Sends RDMA traffic between a job's nodes, and names the port at fault. Start
	it on every node with srun --mpi=pmi2, srun --mpi=pmix, mpirun or mpiexec. If
	you run it by hand inside a Slurm job, it starts that step itself. Each node
	is first checked as by *check*, and rank 0 prints one report. *--bandwidth*
	also measures each port's bandwidth. With *--jobid*, the owner of a running
	Slurm job or root tests that job's nodes from any host.

*run*
	Raises the limits as far as you are allowed to, checks the node, and then
	executes _COMMAND_. Without *--mode*, the site's mode applies.

*health*
	Checks whether this node is fit for every user's jobs, for NHC, Torque's node
	check or Prometheus. It raises its own limit, and tries the adapters as an
	unprivileged user. It also compares each port's counters with its earlier
	runs, to find links that flap or have errors, and checks GPUDirect.

	With *--as-strict*, it also fails a node for the faults for which only the
	mode strict refuses jobs, such as a vanished adapter or a hung probe. Use
	*--forget* after a repair, to drop the history of link faults.

*retest*
	For root, under Slurm. Checks each of _NODES_ as *health --as-strict* does,
	and tests its traffic with two idle nodes or with *--peers*. It works on a
	drained node. *--drained* takes all nodes that ib-preflight has drained.
	*--resume* resumes such a node if it passes, up to three times a day.

*explain*
	Reads the output of one failed job, from standard input by default, and
	prints each likely cause with the line that shows it, its nodes, the fix and
	a command that confirms it. It needs no adapter and no root.

*summary*
	Combines the JSON reports of many nodes, as srun -l, clush or pdsh print
	them, and lists the nodes that have each finding. *--expect* lists the nodes
	that should have answered, and may be repeated. A node that sent an error or
	an empty file instead of a report counts as missing.

	Given ib-preflight's lines from syslog or journalctl, it counts the jobs that
	the mode strict would have refused, and names their nodes.

*config*
	Validates the settings, and shows where each value came from. *--node* shows
	them for another host. *--suggest* prints a line of settings that requires
	this node's present ports and rate. It also takes *--sysroot*.

# OPTIONS

*--format* _FORMAT_
	text or json. *health* also takes line and prometheus. *run* and *capture* do
	not have this option.

*--config* _PATH_
	Reads this file instead of /etc/ib-preflight.conf.

*--*_KEY_ _VALUE_
	Sets any key of *ib-preflight.conf*(5), written with hyphens, as in
	*--min-rate=100*. *explain* and *summary* read no settings.

*--version*
	Prints the version, and the Slurm release that the plugin was built for.

# EXIT STATUS

0 if the check passed, perhaps with warnings; 1 if it found a failure; 2 if a
flag or a setting is invalid; and 3 if the check was inconclusive.

*explain* exits 0 with a cause or an unexplained error of RDMA, and 3 without.

*run* exits as _COMMAND_ does, or 125 if it refuses the job, 126 if _COMMAND_
cannot be run, and 127 if it is not found.

# ENVIRONMENT

*NO_COLOR* turns colour off. *check*, *fabric* and *run* load libibverbs through
*LD_LIBRARY_PATH*. They warn if a variable of NCCL, UCX, libfabric or MPI, or a
line in nccl.conf or ucx.conf, does not fit the node; job-settings.md in the
manual lists these.

# FILES

/usr/libexec/ib-preflight/launch
	The check that the plugin and the Torque prologue start as the job's user.

/usr/libexec/ib-preflight/slurm-prolog
	For Prolog= and HealthCheckProgram= in slurm.conf. It drains its node if
	*health* would exit 1, until the setting drain_limit is reached. draining.md
	in the manual has the other lines that slurm.conf needs.

/usr/libexec/ib-preflight/prologue
	For Torque's prologue and prologue.parallel; see torque.md in the manual.

/var/lib/ib-preflight/history.json
	The history that *health* keeps, unless the setting state_dir names another
	folder.

/var/lib/ib-preflight/retest.json
	What the last *retest* found wrong with this node's links. *health* fails
	until one passes.

# SEE ALSO

*ib-preflight.conf*(5), *ib_preflight*(8), and the manual in
/usr/share/doc/ib-preflight, where findings.md explains each code.
