ib-preflight(1)

# NAME

ib-preflight - check that jobs can use InfiniBand and RoCE adapters

# SYNOPSIS

*ib-preflight* [*check*] [*--user* _NAME_ | *--sysroot* _DIR_ | *--from* _FILE_] [_OPTION_...]

*ib-preflight capture* [*--user* _NAME_ | *--sysroot* _DIR_] [_OPTION_...]

*ib-preflight fabric* [*--bandwidth*] [_OPTION_...]

*ib-preflight run* [*--mode* _MODE_] [_OPTION_...] *--* _COMMAND_...

*ib-preflight health* [*--as-strict*] [_OPTION_...]

*ib-preflight explain* [*--format* _FORMAT_] [_FILE_...]

*ib-preflight summary* [*--expect* _LIST_]... [_FILE_...]

*ib-preflight config* [*--node* _NAME_ | *--suggest*] [_OPTION_...]

# DESCRIPTION

*ib-preflight* judges the locked-memory limit and tries each RDMA adapter as an
MPI library would. For each fault it names the cause, the fix and who must act.

*check*
	Can a job use RDMA from here, as I am? Changes nothing, needs no root, and
	judges as the mode strict does. *--user* (root only) asks for someone else,
	under the caller's limits. *--sysroot* judges the sys/, proc/ and etc/ that
	were copied to _DIR_. *--from* judges a capture; - is standard input.

*capture*
	Probes as *check* does, and prints the node's facts as JSON. They can then
	be judged anywhere, under any settings.

*fabric*
	Can this job's nodes reach each other over RDMA, and if not, which port of
	which node is at fault? Start it on every node with srun --mpi=pmi2,
	srun --mpi=pmix, mpirun or mpiexec. Run by hand inside a Slurm job, it starts
	that step itself. Each node is first checked as by *check*, and rank 0
	prints one report. *--bandwidth* also measures each port.

*run*
	Raises the limits as far as the caller may, checks, then becomes _COMMAND_.

*health*
	Is this node fit for every user's job? Raises the limit and probes as an
	unprivileged user. For NHC, Torque's node check and Prometheus.
	*--as-strict* also fails what only the mode strict refuses jobs for, such as
	a vanished adapter or a hung probe.

*explain*
	Reads the output of one failed job, from standard input by default, and
	prints each likely cause with the line that shows it, its nodes, the fix and
	a command that confirms it. It needs no adapter and no root.

*summary*
	Folds the JSON reports of many nodes, as srun -l, clush or pdsh print them,
	into host ranges. *--expect* lists the nodes that should have answered,
	and may be repeated. A node that sent an error or an empty file in place of
	its report is missing.

*config*
	Validates the settings and shows where each came from. *--node* shows them
	for another host. *--suggest* prints a line that holds this node to its
	present ports and rate. It also takes *--sysroot*.

# OPTIONS

*--format* _FORMAT_
	text or json; for *health* also line and prometheus. Not for *run* or
	*capture*.

*--config* _PATH_
	Read this in place of /etc/ib-preflight.conf.

*--*_KEY_ _VALUE_
	Any key of *ib-preflight.conf*(5), with hyphens: *--min-rate=100*.
	*explain* and *summary* read no settings.

*--version*
	Also names the Slurm release that the plugin was built for.

# EXIT STATUS

0 for a pass, warnings allowed; 1 for a failure; 2 for bad usage or settings; 3
if it could not finish.

*explain* exits 0 with a cause, and 3 if nothing in the log points to RDMA.

*run* exits as _COMMAND_ does, or 125 for a refusal, 126 if _COMMAND_ cannot be
run, and 127 if it is not found.

# ENVIRONMENT

*NO_COLOR* turns colour off. *check* and *run* load libibverbs through
*LD_LIBRARY_PATH*, and warn where a variable of NCCL or UCX turns RDMA off.

# FILES

/usr/libexec/ib-preflight/slurm-prolog
	For Prolog= and HealthCheckProgram= in slurm.conf. Where *health* would exit
	1, it drains its node, up to the setting drain_limit. draining.md in the
	manual has the other lines that slurm.conf needs.

# SEE ALSO

*ib-preflight.conf*(5), *ib_preflight*(8), and the manual in
/usr/share/doc/ib-preflight, where findings.md explains each code.
