# shellcheck shell=bash disable=SC2034 # for the tests
# Real NCCL; see helpers/nccl_ring.cpp.

# A lost link then fails in about two seconds, and not in half a minute or more.
IMPATIENT_NCCL=(NCCL_DEBUG=WARN NCCL_IB_TIMEOUT=16 NCCL_IB_RETRY_CNT=6 NCCL_IB_MQP_RETRY_CNT=0)
NCCL_RING=/usr/lib/lab/nccl-ring

# Skips the test, or unpacks NCCL in each guest.
needs_nccl() {
    [[ -e /lab/nccl.tar ]] || skip 'NCCL comes from conda-forge, and could not be fetched'
    [[ ! -e /opt/nccl ]] || return 0
    if [[ $HOSTNAME == lab ]]; then unpack_nccl; else everywhere unpack_nccl; fi
}

unpack_nccl() { tar -C /opt -xf /lab/nccl.tar; }
