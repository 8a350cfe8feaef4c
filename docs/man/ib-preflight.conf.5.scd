ib-preflight.conf(5)

# NAME

ib-preflight.conf - settings for ib-preflight

# SYNTAX

/etc/ib-preflight.conf holds _key_=_value_ words and # comments, and a later word
overrides an earlier one. Spaces around =, quotes, CRLF and a byte order mark make
no difference. Letter case matters only in paths and user names.

A line that starts with *nodes=*_LIST_ applies only to those hosts, by their short
or full name, or by Slurm's name where slurmd starts the check. The list can have
commas, \* and ranges. Leading zeros matter, so n[01-16] does not match n7.

A size is binary, as in 64K, 8 MiB, 1.5G or 16gb, or is unlimited, infinity or -1.
Only 0 needs no unit, since ulimit and systemd disagree on a bare number. The
value unset cancels an earlier value of a key whose default is unset.

# KEYS

Defaults are in brackets. settings.md in the manual describes each key in full.

- *mode* (fix): off, observe, fix, strict or fabric
- *user_modes* (off,observe,fix,strict,fabric): the modes that users may pick
- *memlock* (unlimited), *nofile* (unset), *stack* (unset): the raised limits
- *min_memlock* (512M): the lowest limit that passes
- *link_layer* (auto): or infiniband or ethernet
- *min_ports* (unset), *ports* (unset), *min_rate* (unset): what a node must have
- *ignore_devices* (unset): devices never to read or open
- *ignore* (unset), *fail* (unset): codes to drop, and to treat as failures
- *check_jobs* (all): or multi-node
- *whole_job* (auto): or no, nodes or fabric
- *requeue* (2): how often a refused batch job moves
- *drain* (auto), *drain_limit* (10%): whether to drain, and how many nodes
- *health_user* (nobody): the user of root's checks
- *probe* (quick): or none or full
- *timeout* (5s), *fabric_timeout* (30s): the time for a node, and for a job
- *max_flaps* (3), *state_dir* (/var/lib/ib-preflight): for the history of links

# THE PROBE

The probe runs on each device that has an active port.

*probe=none*
	It opens nothing, and checks only the limit. If that is low, it lists the
	devices to learn whether the node has RDMA.

*probe=quick*
	It holds completion queues of 512, 512 and 4096 entries at once, registers
	128 KiB and makes a queue pair. This takes about 1 MiB of the job's memory.

*probe=full*
	It also makes a queue of 40000 entries, and registers as much as min_memlock, up
	to 512 MiB. It registers one buffer many times, so this takes about 6 MiB. Each
	port then sends itself a message, which does not test the cable. That message is
	skipped on EFA, on iWARP and on RoCE without an address.

# INVALID SETTINGS

An invalid word may have been meant to exempt a node, so it never makes
ib-preflight do more. It is ignored, and a later valid value replaces it. While it
may apply to a node, launches there warn of config-invalid, and refuse a job only
if its user picked strict or fabric. *check* exits 2 there. A typo on a line for
other nodes changes nothing on this one. Up to 20 errors are listed.

A misspelt key for the mode or a limit
	The value is used if it is lower than the one in force.

An invalid mode or limit
	Nothing is raised or checked, or that limit is not raised. Launches log an
	invalid mode as mode=observe.

An invalid probe, ignore_devices, timeout or check_jobs
	Any check that it may have ruled out is skipped, unless the user picks a mode.
	For the first three, *health* opens no device and exits 3.

An invalid user_modes
	If the site's mode raises no limit, neither does a user's.

A line whose nodes are unclear, as with node=gpu\*
	Every node takes only its mode and limits, and only if they are lower. If
	*nodes=* stands alone or its line ends in a backslash, other nodes treat the
	lines up to the next *nodes=* in this way.

A file that is unreadable, over 1 MiB, in UTF-16 or a broken link
	Nothing is raised or checked, and the reason is logged. The plugin and all that
	root runs also treat the file so, and never quote it, if anyone but root can
	write to it or to a folder above it.

# FILES

/usr/share/ib-preflight/ib-preflight.conf
	A commented sample.

# SEE ALSO

*ib-preflight*(1), *ib_preflight*(8), and the manual in /usr/share/doc/ib-preflight.
