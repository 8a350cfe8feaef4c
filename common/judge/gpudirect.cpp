// What keeps adapters from reaching the memory of GPUs directly.

#include "judge/rules.h"

namespace ibp {
namespace {

// Other drivers have a way of their own to a GPU, as EFA's and Omni-Path's do, or have none.
bool could_reach_gpus(const PortView& view) {
    const Adapter& adapter = *view.adapter;
    const std::string& driver = adapter.hardware.driver;
    const std::string& kind = driver.empty() ? adapter.name : driver;
    return view.counts && view.usable() && (starts_with(kind, "mlx") || starts_with(kind, "bnxt"));
}

Finding gpudirect_missing(const Gpus& gpus) {
    const bool nvidia = gpus.make == Gpus::Make::nvidia;
    const std::string kernel = "run Linux 5.12 or later";
    const bool closed = gpus.access == Gpus::Access::closed_module;
    return {Code::gpudirect_missing,
            {Subject::module, {nvidia ? "nvidia_peermem" : "amdkfd"}},
            "no adapter can reach the memory of this node's " +
                counted(gpus.addresses.size(), nvidia ? "NVIDIA GPU" : "AMD GPU") +
                ", so their traffic is copied through the host's",
            nvidia ? by_administrator("load the peer-memory module, now and at each boot, or " +
                                          (closed ? "use NVIDIA's open kernel module" : kernel),
                                      {"modprobe nvidia_peermem"})
                   : by_administrator(kernel + ", or install RDMA drivers that take peer memory"),
            std::string("no peer-memory module is loaded, and ") +
                (closed ? "NVIDIA's proprietary kernel module" : "this kernel") +
                " has no dma-buf for adapters"};
}

void judge_acs(const Evidence& evidence, const PortViews& ports, Findings& findings) {
    Strings adapters;
    Strings bridges;
    Strings gpus;
    for (const Redirect& redirect : evidence.facts.redirects) {
        for (const PortView& view : ports) {
            if (view.adapter->pci_address != redirect.adapter) continue;
            add_once(adapters, view.adapter->name);
            add_once(bridges, redirect.bridge);
            add_once(gpus, redirect.gpu);
        }
    }
    if (bridges.empty()) return;
    Remedy remedy = by_administrator(
        "unless this node passes devices to virtual machines, which ACS keeps apart, turn ACS off "
        "in the firmware setup; this turns it off until the next boot");
    for (const std::string& bridge : bridges) {
        remedy.commands.push_back("setpci -s " + shell_word(bridge) + " ECAP_ACS+0x6.w=0000");
    }
    findings.push_back({Code::acs_enabled,
                        {Subject::adapters, adapters},
                        "traffic between " + in_words(adapters) + " and the GPU at " +
                            in_words(gpus) +
                            " goes through the CPU, though they share a PCIe switch",
                        remedy,
                        "ACS redirects it at the switch's port " + in_words(bridges)});
}

}  // namespace

void judge_gpudirect(const Evidence& evidence, Findings& findings) {
    const PortViews ports = evidence.census.where(could_reach_gpus);
    if (ports.empty()) return;
    for (const Gpus& gpus : evidence.survey.gpus) {
        if (gpus.access == Gpus::Access::closed_module || gpus.access == Gpus::Access::old_kernel) {
            findings.push_back(gpudirect_missing(gpus));
        }
    }
    judge_acs(evidence, ports, findings);
}

}  // namespace ibp
