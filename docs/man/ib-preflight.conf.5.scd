ib-preflight.conf(5)

# NAME

ib-preflight.conf - settings for ib-preflight

# DESCRIPTION

/etc/ib-preflight.conf is optional, and is read at each launch. It holds
_key_=_value_ words and # comments; later words win. A line that starts with
*nodes=*_LIST_ applies to those hosts only:

```
mode=strict
nodes=gpu[01-16,20],big* min_ports=8 min_rate=400
```

Sizes need a unit (64K, 8 MiB, 16gb; all binary), or are unlimited.

A typo makes the tool do less, never more. A bad word is dropped, and so is its
line if it may be a misspelt *nodes=*, but a lower mode or limit still holds. A
mode or limit that cannot be read counts as the lowest. While a typo may apply
to a node, no job is refused there unless its user asked for strict.

The plugin, and whatever root runs, obey no file that others than root can
write, and then raise no limit. Check a change with *ib-preflight config*.

# KEYS

Defaults are in brackets.

*mode* (fix)
	off does nothing. observe only logs. fix raises limits, and refuses a job
	only for a limit that stays low on a node with RDMA. strict also refuses it
	for any other failure or unknown. fabric is strict with whole_job=fabric.

*user_modes* (off,observe,fix,strict,fabric)
	What users may pick, or none.

*memlock* (unlimited)
	Raise the locked-memory limit to this.

*min_memlock* (512M, or memlock if that is smaller)
	Less is a failure.

*nofile* (unset), *stack* (unset)
	Raise the limits on open files and on the stack too.

*link_layer* (auto)
	infiniband or ethernet: which ports carry jobs. auto counts Ethernet only on
	a node without a fabric.

*min_ports* (unset)
	Usable ports expected. Unset, one is enough; 0 is for nodes without RDMA.

*ports* (unset)
	Ports that must be usable, such as mlx5_0:1,mlx5_1.

*min_rate* (unset)
	Gb/s that each counted port must reach.

*ignore_devices* (unset)
	Globs of devices that are never read or opened.

*ignore* (unset)
	Finding codes to drop.

*fail* (unset)
	Codes of warnings to treat as failures. *ignore* wins over it.

*check_jobs* (all)
	With multi-node, a job of one node only has its limits raised, unless its
	user picks a mode.

*whole_job* (no)
	With nodes, a Slurm batch job checks all of its nodes before its script
	starts. With fabric it also tests the traffic between them, and so does an
	srun that makes its own allocation.

*requeue* (0)
	How many times a Slurm batch job that is refused before its script starts
	goes back to the queue, with the broken nodes excluded.

*drain_limit* (10%)
	With this many nodes drained by it, the Slurm prolog only logs. It is a
	number of nodes, or a share of the cluster rounded up.

*health_user* (nobody)
	Whom *ib-preflight health* probes as.

*probe* (quick)
	none judges limits alone. quick makes completion queues, a memory region and
	a queue pair. full adds a loopback message and a large registration.

*timeout* (5s)
	For the whole check.

*fabric_timeout* (30s)
	For a whole run of *ib-preflight fabric*. A rank that has not answered by
	then is reported as silent.

*max_flaps* (3)
	*ib-preflight health* warns of a port that went down this many times within
	24 hours.

*state_dir* (/var/lib/ib-preflight)
	Where *ib-preflight health* keeps its history: a folder on a local disk that
	only root can write. It is made if it is absent.

# FILES

/etc/ib-preflight.off
	While it exists, the Slurm plugin, the Slurm prolog and the Torque prologue
	do nothing.

/usr/share/ib-preflight/ib-preflight.conf
	A commented sample.

# SEE ALSO

*ib-preflight*(1), *ib_preflight*(8)
