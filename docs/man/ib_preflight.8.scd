ib_preflight(8)

# NAME

ib_preflight - Slurm plugin that corrects and checks RDMA at each launch

# SYNOPSIS

In plugstack.conf:

*optional ib_preflight.so* [_key_=_value_...]

# DESCRIPTION

Each task gets the larger of the site's locked-memory limit and the one that it
would have had. Once for each node and step, the plugin then tries the adapters
as the job's user. Where the mode calls for it, the step ends on every node, with
a message that names the node, the cause and the fix. Each node logs at most one
line for each step to syslog, tagged ib-preflight.

Give the plugin's full path unless it is in Slurm's PluginDir.

The arguments are those of *ib-preflight.conf*(5), and win over that file.
*config=*_PATH_ names another file.

Keep the line *optional*. It refuses jobs just as *required* does, but a plugin
that fails to load then stops nothing. The plugin must be rebuilt for each Slurm
YY.MM.

# OPTIONS

*--ib-preflight*=_MODE_
	For *srun*, *sbatch* and *salloc*: off, observe, fix, strict or fabric, as far
	as *user_modes* allows. *IB_PREFLIGHT*=_MODE_ in the job's environment does the
	same; the option wins.

# FILES

/usr/share/ib-preflight/plugstack.conf
	Link it into a folder that plugstack.conf includes, to enable the plugin on
	one host.

/etc/ib-preflight.off
	While it exists the plugin does nothing, and the option is still accepted.

# SEE ALSO

*ib-preflight*(1), *ib-preflight.conf*(5), *spank*(8), and slurm.md in the manual
in /usr/share/doc/ib-preflight.
