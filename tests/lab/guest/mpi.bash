# shellcheck shell=bash
# A two-rank MPI job that can use nothing but the adapter. Left to itself, Open MPI would fall
# back to shared memory or TCP in silence.

MPI_ENVIRONMENT=(OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any
    'UCX_TLS=rc_verbs,ud_verbs,self' UCX_NET_DEVICES=rxe0:1 UCX_UD_VERBS_ETH_DGID_CHECK=n)
# With every send signalled, UCX needs no last packet to close a connection. Soft-RoCE resends that
# packet for ever if the other rank has already left, and MPI_Finalize then never returns.
MPI_ENVIRONMENT+=(UCX_RC_VERBS_TX_CQ_MODERATION=0)

# mpi_job [SRUN FLAG...]: as alice, from a shell that has no limit.
mpi_job() {
    limited unlimited as alice env "${MPI_ENVIRONMENT[@]}" srun -N2 --mpi=pmix "$@" /usr/lib/lab/allreduce </dev/null
}

packets_sent() { cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts; }
