ib-preflight.conf(5)

# NAME

ib-preflight.conf - settings for ib-preflight

# DESCRIPTION

```
mode=fix
nodes=gpu[01-16,20],big* min_ports=8 min_rate=400
```

/etc/ib-preflight.conf holds _key_=_value_ words and # comments, and a later
word overrides an earlier one. A line that starts with *nodes=*_LIST_ applies
only to those hosts. The file is optional, and is read at each launch. Check
every change with *ib-preflight config*.

A size needs a unit, as in 64K, 8 MiB or 16gb, all of which are binary, or is
unlimited. For a key whose default is unset, the value unset cancels an earlier
value.

An invalid setting makes ib-preflight do less, never more. It is ignored, and so
is its whole line if it may be a misspelt *nodes=*, except that a lower mode or
limit still applies. An invalid mode or limit counts as the lowest. While a typo
may apply to a node, no job is refused there unless its user picked strict or
fabric.

If anyone but root can write to the file or to a folder above it, the plugin and
all that root runs ignore the file, and raise no limit.

# KEYS

Each key's default is in brackets.

*mode* (fix)
	off does nothing, and observe only logs. fix raises the limits, and refuses a
	job only if its limit stays too low on a node with RDMA. strict also refuses
	it for any other failure, and if the check is inconclusive. fabric is strict
	with whole_job=fabric; under Torque it acts as strict.

*user_modes* (off,observe,fix,strict,fabric)
	The modes that users may pick for their jobs, or none.

*memlock* (unlimited)
	The locked-memory limit is raised to this.

*min_memlock* (512M, or memlock if that is smaller)
	A lower limit is a failure.

*nofile* (unset), *stack* (unset)
	The limits on open files and on the stack are raised to these.

*link_layer* (auto)
	Which ports carry jobs: infiniband, ethernet or auto. auto counts Ethernet
	ports only on a node without InfiniBand, Omni-Path or EFA.

*min_ports* (unset)
	How many usable ports the node must have. If it is unset, one is enough. Use
	0 for nodes without RDMA.

*ports* (unset)
	The ports that must be usable, such as mlx5_0:1,mlx5_1.

*min_rate* (unset)
	The rate in Gb/s that each counted port must reach.

*ignore_devices* (unset)
	Devices that are never read or opened, as shell globs of their names or of
	their PCI addresses.

*ignore* (unset)
	The codes of findings to drop.

*fail* (unset)
	The codes of warnings to treat as failures. *ignore* wins over it.

*check_jobs* (all)
	With multi-node, a job of one node has its limits raised but is not checked,
	unless its user picks a mode.

*whole_job* (auto)
	With nodes, a Slurm batch job checks all of its nodes before its script
	starts. With fabric it also tests the traffic between them, and so does an
	srun that makes its own allocation. auto means nodes for a job whose mode is
	strict, and otherwise no.

*requeue* (2)
	How many times a refused Slurm batch job moves to other nodes before it
	waits for a repair instead. With 0, a refused job fails.

*drain* (auto)
	With yes, a node on which a job has met a fault is checked by root, and
	drained if it is broken. auto means yes where the site's mode is strict or
	fabric, and otherwise no.

*drain_limit* (10%)
	Once this many nodes are drained, a broken node is only logged. Give a
	number of nodes, or a share of each partition, which is rounded up.

*health_user* (nobody)
	The user that *ib-preflight health* and the Slurm prolog try the adapters as.

*probe* (quick)
	none checks only the limit. quick makes completion queues, a memory region
	and a queue pair on each adapter. full adds a loopback message and a large
	registration.

*timeout* (5s)
	The time allowed for the whole check of a node.

*fabric_timeout* (30s)
	The time allowed for a run of *ib-preflight fabric*, or for the check of a
	whole job. A rank that has not answered by then is reported as peer-silent.

*max_flaps* (3)
	*ib-preflight health* warns of a port that went down this many times within
	24 hours.

*state_dir* (/var/lib/ib-preflight)
	Where *ib-preflight health* keeps its history. Use a folder on a local disk
	that only root can write to. It is made if it does not exist.

# FILES

/etc/ib-preflight.off
	While this file exists, the Slurm plugin, the Slurm prolog and the Torque
	prologue do nothing.

/usr/share/ib-preflight/ib-preflight.conf
	A commented sample.

# SEE ALSO

*ib-preflight*(1), *ib_preflight*(8), and settings.md in the manual in
/usr/share/doc/ib-preflight.
