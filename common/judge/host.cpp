// What slows jobs or may trip them up, on a node whose adapters work.

#include "judge/rules.h"

namespace ibp {
namespace {

std::string in_mib(std::int64_t bytes) {
    return std::to_string(bytes / static_cast<std::int64_t>(MiB)) + " MiB";
}

void judge_mtt(const Evidence& evidence, Findings& findings) {
    const Host& host = evidence.survey.host;
    const int entries = host.log_num_mtt == 0 ? 20 : host.log_num_mtt;
    if (entries < 0 || entries > 31 || host.log_mtts_per_seg < 0 || host.log_mtts_per_seg > 7 ||
        host.page_size <= 0 || host.page_size > (1 << 20)) {
        return;
    }
    const std::int64_t segment = host.page_size << host.log_mtts_per_seg;
    const std::int64_t most = segment << entries;
    if (most >= host.memory / 4 * 3) return;

    int advised = entries;
    while ((segment << advised) < 2 * host.memory) ++advised;
    const std::string line = "options mlx4_core log_num_mtt=" + std::to_string(advised) +
                             " log_mtts_per_seg=" + std::to_string(host.log_mtts_per_seg);
    const auto in_use = [](const PortView& view) {
        const std::string& driver = view.adapter->hardware.driver;
        return view.counts && (driver.empty() || starts_with(driver, "mlx4"));
    };
    const std::string message = "mlx4 can register only " + in_mib(most) + " of this node's " +
                                in_mib(host.memory) + "; twice the memory is advised";
    const Remedy remedy = by_administrator(
        "put `" + line + "` in /etc/modprobe.d, in place of any other log_num_mtt, then reboot",
        {"echo '" + line + "' \\", "  >/etc/modprobe.d/mlx4-mtt.conf"});
    findings.push_back(
        note_unless(any(evidence.census.ports, in_use),
                    {Code::mtt_low, {Subject::module, {"mlx4_core"}}, message, remedy}));
}

void judge_link_layers(const Evidence& evidence, Findings& findings) {
    const PortViews active = evidence.census.where(&PortView::active);
    const PortViews default_prefix = filtered(active, [](const PortView& view) {
        return view.port->gid_prefix == "fe80:0000:0000:0000";
    });
    if (default_prefix.size() >= 2) {
        findings.push_back(
            {Code::default_gid_prefix, subject_of(default_prefix),
             ports_in_words(default_prefix) +
                 " have the default subnet prefix fe80::, so MPI takes them to be on one fabric",
             by_administrator("only if they are on separate fabrics, give each its own "
                              "subnet_prefix in its subnet manager")});
    }
    const PortViews ethernet = filtered(active, &PortView::ethernet);
    if (!ethernet.empty() && any(active, &PortView::fabric)) {
        findings.push_back({Code::mixed_link_layers, subject_of(ethernet),
                            "Ethernet (" + ports_in_words(ethernet) +
                                ") is active beside the fabric, and a job may pick either",
                            by_user("if a job picks the wrong one, name the ports in "
                                    "UCX_NET_DEVICES or NCCL_IB_HCA")});
    }
}

void judge_pcie(const Evidence& evidence, Findings& findings) {
    for (const PortView& view : evidence.census.ports) {
        // Up to QDR, InfiniBand's nominal rate includes two coding bits in ten.
        const bool coded = !view.ethernet() && view.port->rate <= 40'000;
        const Hardware& hardware = view.adapter->hardware;
        const std::int64_t payload = view.port->rate * (coded ? 8 : 10) / 10;
        if (hardware.pcie_rate <= 0 || hardware.pcie_rate >= payload) continue;
        findings.push_back(
            {Code::pcie_limited, subject_of({view}),
             view.name() + " runs at " + thousandths(view.port->rate) +
                 " Gb/s, but its PCIe link (" + hardware.pcie + ") carries " +
                 std::to_string(hardware.pcie_rate / 1000),
             by_administrator("reseat the adapter, or move it to a faster or wider slot")});
    }
}

void judge_dat_conf(const Evidence& evidence, Findings& findings) {
    for (const auto& group : group_by(evidence.survey.stale_entries, &StaleEntry::file)) {
        const Strings entries = mapped(group, &StaleEntry::what);
        findings.push_back(
            {Code::dat_conf_stale, about_file(group[0].file),
             group[0].file + " has stale entries: " + join(entries, "; "),
             by_administrator("only if jobs use uDAPL, remove those entries or correct them")});
    }
}

// Other drivers have a way of their own to a GPU, as EFA's and Omni-Path's do, or have none.
bool could_reach_gpus(const PortView& view) {
    const std::string& driver = view.adapter->hardware.driver;
    const std::string& kind = driver.empty() ? view.adapter->name : driver;
    return view.serves() && (starts_with(kind, "mlx") || starts_with(kind, "bnxt"));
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
    Strings adapters, bridges, gpus;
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

}  // namespace

void judge_host(const Evidence& evidence, Findings& findings) {
    const Host& host = evidence.survey.host;
    const bool container = evidence.facts.container;
    constexpr auto least_shm = static_cast<std::int64_t>(256 * MiB);
    judge_mtt(evidence, findings);
    if (host.shm_free >= 0 && host.shm_free < least_shm) {
        findings.push_back({Code::shm_low, about_file("/dev/shm"),
                            "/dev/shm has " + in_mib(host.shm_free) + " free; MPI and NCCL need " +
                                in_mib(least_shm) + " or more",
                            container
                                ? by_user("start the container with more (Docker: `--shm-size=1g`)")
                                : by_administrator("remove what old jobs left there, or enlarge it",
                                                   {"mount -o remount,size=50% /dev/shm"})});
    }
    judge_link_layers(evidence, findings);
    judge_dat_conf(evidence, findings);
    if (host.lacks_rdma_cm && any(evidence.census.ports, &PortView::usable)) {
        findings.push_back(
            {Code::rdma_cm_missing, about_file("/dev/infiniband/rdma_cm"),
             "there is no /dev/infiniband/rdma_cm, which programs that connect through librdmacm "
             "need",
             container ? by_user("pass it into the container")
                       : by_administrator("load the module", {"modprobe rdma_ucm"})});
    }
    judge_pcie(evidence, findings);
    judge_gpudirect(evidence, findings);
}

}  // namespace ibp
