#pragma once

// What the two halves of the table of fragments share.

#include "explain/signatures.h"

namespace ibp::explain::table {

constexpr Weight error = Weight::error;
constexpr Weight warning = Weight::warning;
constexpr Weight fallback = Weight::fallback;
constexpr Weight effect = Weight::effect;
constexpr Weight silence = Weight::silence;
constexpr Weight complaint = Weight::complaint;
constexpr Weight hint = Weight::hint;

constexpr Meaning undecided(const char* codes, const char* symptom, const char* fix = "") {
    Meaning meaning(codes, symptom, "", fix);
    meaning.is_undecided = true;
    return meaning;
}

// Libraries say the same for every reason that a device is not there for them.
constexpr Meaning no_device = undecided(
    "no-adapter device-node-missing port-down provider-missing env-no-such-device "
    "env-disables-rdma library-missing device-denied uverbs-missing driver-missing open-failed "
    "container-no-rdma dat-conf-stale rdma-cm-missing cgroup-limit",
    "the job found no RDMA device that it could use",
    "see that the node has an adapter, a driver and an active port, and that the job's settings "
    "allow them; a container also needs /dev/infiniband and rdma-core, and NCCL on EFA its plugin");

struct CodeFragments {
    Code code;
    std::vector<Fragment> fragments;
};

// The messages of other libraries by which `explain` knows each code.
std::vector<CodeFragments> node_fragments();
std::vector<CodeFragments> network_fragments();

}  // namespace ibp::explain::table
