ib-preflight(1)

# NAME

ib-preflight - check that jobs can use InfiniBand and RoCE adapters

# SYNOPSIS

*ib-preflight* [_SUBCOMMAND_] [_OPTION_...]

# DESCRIPTION

*ib-preflight* checks the locked-memory limit, and tries each RDMA adapter as an
MPI library would. For each fault it names the cause, the fix and who must act.
The subcommands are *check*, *capture*, *run*, *fabric*, *health*, *retest*,
*explain*, *summary* and *config*.

# OPTIONS

*--format* _FORMAT_
	text or json, except for *run* and *capture*.

*--config* _PATH_, *--*_KEY_ _VALUE_
	Read another settings file, or override a key of *ib-preflight.conf*(5), as
	in *--min-rate=100*. *explain* and *summary* read no settings.

*--help*, *--version*
	The version includes the Slurm release that the plugin was built for.

Colour is used on a terminal unless *NO_COLOR* is set. Bytes that are not
printable ASCII are shown as \\xNN.

# EXIT STATUS

Unless a subcommand says otherwise, 0 is a pass, perhaps with warnings, 1 a
failure, 2 an invalid flag, setting or input, and 3 an inconclusive check.

# SUBCOMMANDS

## check

This is the default. It checks whether you can use RDMA on this node, by the
rules of strict, and changes nothing. It loads libibverbs through your
*LD_LIBRARY_PATH*. Run it inside a job, whose limits may differ from a shell's.

*--user* _NAME_
	Root checks as that user, under root's limits, with that user's files and no
	environment. Root's own pass proves little, since no limit or mode binds it.

*--from* _FILE_
	Checks a capture (- is standard input) under this machine's settings, with
	*nodes=* matched against the captured host. So you can try new settings on a
	fleet's captures, but they cannot add a device or a probe that was left out.

*--sysroot* _DIR_
	Checks a copy of a node's sys/, proc/ and etc/, with the settings there. It
	reads nothing from this host, even through links, so it skips limits, device
	files, libraries, the environment and the probe.

## capture

Prints what *check* sees, without a verdict, and exits 0 whatever the node's
state. It takes *--user* and *--sysroot*.

## run -- COMMAND...

Raises the limits as far as you may, checks the node, and executes the command.
Use it in containers, under other schedulers and at sites without the plugin.
It follows *--mode* or else the site's mode, and ignores user_modes and the off
switch. It logs as the plugin does, and prints warnings in every mode but off.
It exits as the command does, or 125 for a refusal, 126 if the command cannot be
run, and 127 if it is not found.

## fabric

Tests the traffic between a job's nodes, with one working rank on each. Outside
a launcher or a Slurm job it exits 2. If a step that it started gives no report,
it says that no node was tested, and exits 3.

*--bandwidth*
	Also measures each port's bandwidth.

*--jobid* _N_
	Tests a running job, or one component such as 42+1, in an overlapping step,
	and logs the verdict on this host. It uses your variables, not the job's.

If stuck ranks have to be killed, srun --mpi=pmi2 exits 137, while a step that
*fabric* started itself gives 3. Under pmi2 and mpiexec the report names a
silent rank, and the next rank reports for a silent rank 0, or rarely both do.
PMIx cannot name it. There a silent rank 0 gives only a line on standard error,
up to 4 s late, and srun may cancel the step before any report if all the ranks
of a node have exited.

## health

Checks whether this node is fit for every user's jobs; see health.md. Without
root it checks as you. *--as-strict* also fails a node on which strict would
refuse every job. *--forget* first drops the history of all ports, but not a
retest's blame.

*--format* also takes prometheus and line. A line starts with OK, ERROR or
UNKNOWN, and has only the characters A-Za-z0-9 .\_:,/=- so it is safe as a drain
reason.

## retest NODES

Root checks each Slurm node and its links, even if it is drained. It takes
*--bandwidth*. It exits 1 if the node fails or has been resumed too often, and 3
if it is not proven sound, as with a lossy or slow link, fewer ports than its
peers, or a faulty switch.

*--resume*
	Resumes a node that passes, if we drained it, at most three times a day.

*--drained*
	Takes all nodes that we drained, and is silent if there are none.

*--peers* _LIST_
	By default the peers are the two idle nodes of its partitions that are
	nearest by name, and two more in case of doubt. Busy nodes will do if
	slurm.conf has no Prolog but ours.

## explain [FILE...]

Reads one job's output, by default from standard input, and names the likely
causes, in the order of the log but with link-interrupted first. It exits 0 if
it found a cause or an unexplained error of RDMA, and 2 for bad usage or an
unreadable or compressed file. It exits 3 if it found no cause, and its first
line then says whether RDMA is still in doubt.

- Where a line fits several codes, other lines decide, or all are listed.
- It names the peer that most hosts cannot reach, both ends if only one host
  complains, or else the hosts that complain. Names come from the library's
  prefix, or the label of pdsh, clush or kubectl.
- A dead rank exhausts its peers' retries too. So those errors do not count
  within 1,000 lines after a crash or a kill, or if a rank ran out of memory.
- Falling back to TCP counts only if a job of several nodes was slow, hung or was
  set up for RDMA, and did not fail for its own reasons.
- A watchdog timeout or a closed socket is no cause. Nor is a refusal, once the
  requeued job has run again.

Interleaved ranks, timestamps, colour, progress bars, launchers' prefixes,
UTF-16, binary junk and logs inside JSON do no harm.

## summary [FILE...]

Combines JSON reports, including those of *fabric* and its own, whether one to a
line, indented or in an array. Its verdict is never better than theirs, but
their differences and counts of launches are dropped. Other lines are skipped.
It compares the nodes' settings too, but not those given in plugstack.conf.
Compressed, binary or UTF-16 input could hide a failure, so it gives exit 2.

*--expect* _LIST_
	The nodes that should have answered. It may be repeated, but not empty.

A node is missing if it was expected and is silent, sent only an error, or has a
file without a report. It is unknown if its report is cut short or of a later
schema, or if it has two and neither fails. Either gives exit 3, as does a task
or file of no known node that has no report, or no report at all.

A label of clush or pdsh names the node. The report's own name wins if only the
domain differs, if only it is expected, or if the label is a task number, an
address or a gateway. Hosts that share a short name keep their full names.
The text and *--expect* fold every number in a name, but --exclude and the JSON
only a final one, as Slurm 22.05 requires.

Given logs, it counts the jobs that strict would have refused, once for each
code, and exits 1 if there are any. Outside a job, each launch counts as one. It
prints no --exclude, since the nodes may have been repaired. It exits 3 if a
node's log is missing or no checked launch is logged, and for lines that are
damaged, come from release 1.0, or show invalid settings or an unfinished check.
Jobs that picked off, and both ends of a link where neither was blamed, are
listed apart. It reads traditional, RFC 5424 and BusyBox syslog, and
journalctl's short formats, cat, json, json-pretty, verbose and export, or a
JSON array of the journal's entries. Unpack rotated logs first, as with zcat -f.

## config

Lists invalid settings and exits 2, or shows each value and its source. It takes
*--sysroot*.

*--node* _NAME_
	Shows another host's settings.

*--suggest*
	Prints a line that requires this node's ports and rate. It warns if that
	would accept a fault, and leaves out a front-end port, which has the default
	route or the host's address in /etc/hosts.

# THE JOB'S VARIABLES

*check*, *fabric*, *run* and Slurm launches judge these, except under probe=none or on a
node without RDMA. *health* and the Torque prologue do not have the job's
environment. A variable is not blamed for a port that another finding blames. The
rules follow the sources of NCCL 2.18 to 2.30 and NVSHMEM 3.4.

*NCCL_IB_HCA*
	It takes up to 32 items of the form name[:port]. A name is a prefix unless the
	list starts with =, and only a leading ^ excludes. Spaces and quotes count.

*NCCL_SOCKET_IFNAME*
	It has the same grammar, with up to 16 items. NCCL needs a match even on
	InfiniBand, with an address of the family in *NCCL_SOCKET_FAMILY*.

*NCCL_IB_DISABLE*
	It is an integer, so true means 0.

*NCCL_NET*, *NCCL_NET_PLUGIN*
	Socket turns RDMA off, as do IB and none on EFA. The NCCL_IB variables are not
	judged on EFA, or for a plugin that need not read them.

*NCCL_IB_GID_INDEX*
	NCCL uses it unchecked on RoCE, and ignores it on InfiniBand.

*NCCL_IB_ADDR_RANGE*, *NCCL_IB_ADDR_FAMILY*
	They narrow the search for a GID, which falls back to GID 0.

*NCCL_IB_PKEY*
	It is an index into the port's table, and not a key.

*NVSHMEM_HCA_LIST*, or else *NVSHMEM_HCA_PE_MAPPING*
	It takes whole names with an optional port, and no =. A leading ^ excludes in
	the first. NVSHMEM is judged for IBGDA, and where *NVSHMEM_REMOTE_TRANSPORT* is
	unset, ibrc or ibdevx.

*NVSHMEM_IB_GID_INDEX*, *NVSHMEM_IB_ADDR_FAMILY*, *NVSHMEM_IB_ADDR_RANGE*
	They work as NCCL's do.

*NVSHMEM_IB_ENABLE_IBGDA*
	It needs an mlx5 adapter that has *NVSHMEM_HCA_PREFIX* (mlx5) in its name.

*UCX_NET_DEVICES*
	It takes all, or whole names such as mlx5_0:1. A bare mlx5_0 gets a warning,
	since it works only from UCX 1.21. A leading ^ (1.21) and ranges (1.22) pass,
	although an older UCX fails on them.

*UCX_TLS*
	It takes lower-case names, and a leading ^ excludes. DC and the \_x transports
	need an mlx5 adapter.

*UCX_IB_GID_INDEX*
	It applies to InfiniBand too. UCX silently drops a port whose entry is empty.

*UCX_IB_PKEY*
	It is a hexadecimal key without the membership bit. RoCE ignores it.

*FI_PROVIDER*, or else *I_MPI_OFI_PROVIDER*
	It must leave a provider that uses RDMA here. An unknown one passes.

*FI_VERBS_IFACE*, *GLOO_SOCKET_IFNAME*
	They name interfaces that have an address, such as ib0. For Gloo, every item
	must be a whole name.

*OMPI_MCA_pml*, *OMPI_MCA_btl*
	If they allow only ob1, it needs an RDMA transport.

*OMPI_MCA_btl_tcp_if_include*
	It must name interfaces that have an address, unless Open MPI would use UCX,
	PSM2 or EFA.

*OMPI_MCA_btl_openib_if_include*
	It must name working ports, if *OMPI_MCA_btl* asks for openib.

*MV2_IBA_HCA*
	It takes whole names of working adapters, between colons.

## Files that set them

The environment beats every file, and a file beats those listed after it.

- NCCL reads $NCCL_CONF_FILE or else ~/.nccl.conf, and then /etc/nccl.conf. These
  are skipped on a node that has only AMD GPUs.
- RCCL reads the same, with rccl in the two file names. These are skipped on a node
  that has only NVIDIA GPUs.
- UCX reads ucx.conf in the working folder, $UCX_CONFIG_DIR, $HOME and /etc/ucx.
  Root's check skips the working folder, which may be a user's.

Each file is read as its library reads it, so quotes count. For NCCL so do spaces
and a trailing comment, and a line that starts with export, a space or a byte order
mark sets nothing. Windows line ends get no warning, although NCCL forgives them
only from 2.30.

These are not judged: Open MPI's mca-params.conf, the file of a UCX outside /usr,
sections of ucx.conf for only some machines, and a file that is unreadable,
irregular or over 1 MiB. If the user's files take more than a second, all files
are skipped, so a home folder that hangs refuses no job.

The files are judged for every job, since a launch cannot tell which libraries the
job will load. If CPU nodes share the GPU nodes' /etc/nccl.conf, remove it there
or ignore the codes on those nodes.

# METRICS

*health --format=prometheus* prints these gauges. Each name starts with
ib_preflight\_, and its labels are in brackets.

*verdict* (verdict)
	1 for the last verdict, and 0 for the other two.

*finding* (code, severity, subject)
	1 for each finding.

*usable_ports*
	How many of the ports that count are usable.

*port_usable*, *port_rate_bytes_per_second*, *port_outages* (device, port)
	1 if the port is usable, its rate, and its outages within 24 hours.

*port_errors* (device, port, counter)
	How much the counter rose within an hour.

*link_flapping*, *link_errors*, *gpudirect_missing*, *acs_enabled*, *not_enforced*
	1 if the node has that finding, and otherwise 0.

*last_run_timestamp_seconds*
	When the check ran.

The alerts are in /usr/share/ib-preflight/alerts.yml:

- *RdmaNodeUnfit* fires once a check has failed or been inconclusive for 10 minutes.
- *RdmaLinkDegraded* fires for link-flapping or link-errors.
- *RdmaGpuDirectImpaired* fires for gpudirect-missing or acs-enabled after 30
  minutes, which leaves time for boot scripts.
- *RdmaCheckNotEnforced* fires for not-enforced.
- *RdmaCheckStale* fires if *health* has not run for 30 minutes.

# JSON

Later releases may add keys and codes, but will not change these. An unknown
value is null, as are *memlock* under *--sysroot* and *log* if no log was read. A
node's report is one object on one line. Scripts should read it, not a capture.

## check and health

*schema*, *version*, *time*, *verdict*
	The format's version (1), the release, the time in UTC, and pass, fail or
	unknown.

*node*
	Slurm's name inside a job, and otherwise the short host name.

*mode*, *settings_digest*
	The site's mode for this node, which *health* gives as off under the off
	switch, and eight hex digits that are equal where the settings are.

*probe*, *library*
	The probe's depth, and the path of libibverbs.

*memlock*
	*soft* and *hard*, in bytes or "unlimited", and *exempt* for CAP_IPC_LOCK.

*findings*
	Worst first, each with *code*, *severity*, *subject*, *subject_kind* (such as
	ports or file), *message*, *cause*, *remedy*, *command* (shell text), *cards*,
	*nodes*, *blames_nodes* (false for a fault between nodes), and
	*expects_repair*, which is false where nothing shows that the node should have
	RDMA.

*adapters*
	Each has *name*, *driver*, *model*, *board_id*, *pci_address*, *slot*, *guid*,
	*firmware*, *probe* (ok, failed, unknown or untried) and *ports*. The slot is
	known only if firmware numbers it and the card has no PCIe switch. Each port
	has *port*, *state*, *link_layer* (Unknown on EFA), *rate_gbps*, *mtu* (of a
	RoCE interface), *counted* and *usable*.

## summary and fabric

*schema*, *verdict*, *nodes*, *exclude*
	*nodes* has the host lists *pass*, *fail*, *unknown* and *missing*. *exclude*
	lists those that did not pass.

*findings*
	As above, with *nodes* as a host list, and *subjects*, each with *subject* and
	*nodes*. Where the nodes' findings differ, *variants* lists each whole. The
	entry's *message* then starts with "on NODES:", and its *cards* is empty, as
	are a note's cause and fix.

*cards*
	Each has *node*, the adapter's keys that identify it, and the depth of the
	*probe*.

*differences*, *modes*
	Each difference has *value*, *usual*, *nodes* and *in*, which is usable_ports,
	port_names, rate_gbps, link_layer, firmware, mtu, mode, settings_digest or
	version. *modes* has a host list for each mode.

*launches*
	Each *code* that strict would have refused, with *jobs*, *users* and *nodes*.

*log*
	The counts *lines*, *unreadable_lines*, *requeues* and *drains*, and the host
	list *drained*. *would_refuse*, *unblamed*, *unchecked* and *cannot_tell* each
	have *jobs*, *users* and *nodes*. *ports* lists *nodes*, *port* and *jobs*.

*bad_reports*
	The host lists *damaged*, *later_schema* and *repeated*.

*without_report*, *nameless_reports*, *skipped_lines*
	The files and tasks of no known node that gave no report, and the counts of
	reports too damaged to name their node and of other lines.

*rails*, *not_tested*
	Only *fabric* has these. A rail has *port*, *link_layer*, *nodes* and *gbps*,
	with *min*, *median* and *max*. An untested port passes, and has *port*,
	*nodes* and *reason*.

## explain

*causes*
	Each has *code*, up to two others in *or*, all *candidates* if the log cannot
	tell, *message*, *remedy* and the command *confirm*. *line*, *line_number* and
	*file* give the evidence, and *context* has the same for the deciding line.
	*nodes* are implicated, *reported_by* printed the error, and *peer* could not
	be reached.

*remarks*, *all_nodes_listed*
	Without a cause, the lines that show how the job ended; and whether all hosts
	fitted.

## config

It has *node*, *switched_off* and *settings*, with each key's *value* and
*source*. With *--suggest* it has only *suggestion* and *warnings*.

# FILES

Later releases will open captures and these stored files. The source has samples
in tests/stored. A capture's key *capture* is its format's version, which is 1.

/var/lib/ib-preflight/history.json
	*history* is the format's version (1). *written* has *boot_id*, *uptime* and
	*time*, from which each *age* counts back in seconds. Each of *ports* has
	*card*, *device*, *active*, *answered*, *age* and *reading*, and is dropped
	after a day unseen. A reading has *port*, *values*, *refused*, the driver's
	*instance* and *rises*, each with *counter*, *amount*, *period* and *age*. An
	absent key is zero, false or empty.

	It is written as history.new and renamed, under history.lock, by only one of
	two overlapping runs. Reading and saving each get a quarter of timeout. Its
	loss never fails a node. If it is damaged, of a later format or writable by
	others than root, the history starts afresh. If others can change its folder,
	that is not used.

/var/lib/ib-preflight/retest.json
	The last retest's *faults*, in the form of findings, their *time*, and the
	times at which the node was *resumed*.

/usr/libexec/ib-preflight
	Holds Torque's prologue, slurm-prolog, and launch, the check that the plugin
	and the prologue start.

# LIMITS

Past 1,024 devices, 4,096 ports or one page in a sysfs value, a check gives
probe-crashed. It reads 1 MiB and 128 entries of dat.conf. A capture may have
8 MiB.

*summary* exits 2 past any of these: 32 MiB for a report, 1 MiB for another line,
64 levels of nesting, 64 MiB of unfinished reports, a million names in *--expect*
or in reports' host lists, and 100,000 nodes in a log line or two million in all.
Its text shows 16 causes of a code, 8 messages and 32 cards, and its JSON all.

*explain* reads logs of any size and our reports of up to 32 MiB, and lists up to
20,000 hosts. Run by root, both open all files before they become nobody, and
exit 2 if there are too many for that.

# SEE ALSO

*ib-preflight.conf*(5), *ib_preflight*(8), and the manual in
/usr/share/doc/ib-preflight, where findings.md explains each code.
