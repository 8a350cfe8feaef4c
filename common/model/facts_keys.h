#pragma once

// The JSON form of the facts: in the probe's reply, between the plugin and the command, and in
// captures. Captures are stored, so a key or a word here is never renamed or taken away.

#include "model/facts.h"
#include "model/keyed.h"

namespace ibp {

// In the order of their enums.
inline auto words_for(Step /*unused*/) {
    return std::array{"queued", "sysfs", "uverbs", "node", "library",  "list", "provider",
                      "open",   "cq",    "mr",     "qp",   "loopback", "close"};
}
inline auto words_for(Stage /*unused*/) {
    return std::array{"starting", "user", "devices", "library", "adapters", "finished"};
}
inline auto words_for(Trial::State /*unused*/) { return std::array{"running", "passed", "failed"}; }
inline auto words_for(Adapter::Skipped /*unused*/) {
    return std::array{"no", "ignored", "usnic", "no_adapter", "nvswitch"};
}
inline auto words_for(Gpus::Make /*unused*/) { return std::array{"nvidia", "amd"}; }
inline auto words_for(Gpus::Access /*unused*/) {
    return std::array{"unknown", "peer_memory", "dma_buf", "closed_module", "old_kernel"};
}
inline auto words_for(GidEntry::Kind /*unused*/) {
    return std::array{"empty", "link_local", "roce_v1", "routable"};
}
inline auto words_for(BareCard::Kind /*unused*/) {
    return std::array{"fabric", "ethernet", "onboard"};
}

template <class Visit>
void keys(RoceGid& gid, Visit visit) {
    visit("index", gid.index);
    visit("address", gid.address);
    visit("v2", gid.v2);
    visit("interface", gid.interface);
}

template <class Visit>
void keys(Port& port, Visit visit) {
    visit("number", port.number);
    visit("state", port.state);
    visit("physical", port.physical);
    visit("link_layer", port.link_layer);
    visit("rate_mbps", port.rate);
    visit("gid_prefix", port.gid_prefix);
    visit("netdev", port.netdev);
    visit("mtu", port.mtu);
    visit("address_gid", port.address_gid);
    visit("address_is_v2", port.address_is_v2);
    visit("lacks_address", port.lacks_address);
    visit("lacks_gid_table", port.lacks_gid_table);
    visit("gids", port.gids);
    visit("bond_size", port.bond_size);
    visit("dead_members", port.dead_members);
}

template <class Visit>
void keys(Hardware& hardware, Visit visit) {
    visit("driver", hardware.driver);
    visit("firmware", hardware.firmware);
    visit("guid", hardware.guid);
    visit("model", hardware.model);
    visit("board_id", hardware.board_id);
    visit("pcie", hardware.pcie);
    visit("pcie_mbps", hardware.pcie_rate);
    visit("lacks_guid", hardware.lacks_guid);
}

template <class Visit>
void keys(DeviceNode& node, Visit visit) {
    visit("path", node.path);
    visit("numbers", node.numbers);
    visit("mode", node.mode);
    visit("owner", node.owner);
    visit("group", node.group);
}

template <class Visit>
void keys(Trial& trial, Visit visit) {
    visit("state", trial.state);
    visit("step", trial.step);
    visit("nth", trial.nth);
    visit("amount", trial.amount);
    visit("pinned", trial.pinned);
    visit("errno", trial.error);
    visit("detail", trial.detail);
}

template <class Visit>
void keys(Rise& rise, Visit visit) {
    visit("counter", rise.counter);
    visit("amount", rise.amount);
    visit("age", rise.age);
    visit("period", rise.period);
}

template <class Visit>
void keys(Reading& reading, Visit visit) {
    visit("port", reading.port);
    visit("instance", reading.instance);
    visit("values", reading.values);
    visit("refused", reading.refused);
    visit("rises", reading.rises);
}

template <class Visit>
void keys(Adapter& adapter, Visit visit) {
    visit("name", adapter.name);
    visit("pci_address", adapter.pci_address);
    visit("slot", adapter.slot);
    visit("skipped", adapter.skipped);
    visit("hardware", adapter.hardware);
    visit("ports", adapter.ports);
    visit("device_node", adapter.node);
    visit("trial", adapter.trial);
    visit("exhausted_cgroup", adapter.exhausted_cgroup);
    visit("ending", adapter.ending);
    visit("readings", adapter.readings);
    visit("signs_of_use", adapter.signs_of_use);
}

template <class Visit>
void keys(BareCard& card, Visit visit) {
    visit("pci_address", card.address);
    visit("bound_driver", card.bound_driver);
    visit("module", card.module);
    visit("kind", card.kind);
}

template <class Visit>
void keys(Gpus& gpus, Visit visit) {
    visit("make", gpus.make);
    visit("pci_addresses", gpus.addresses);
    visit("access", gpus.access);
}

template <class Visit>
void keys(StaleEntry& entry, Visit visit) {
    visit("file", entry.file);
    visit("what", entry.what);
}

template <class Visit>
void keys(Host& host, Visit visit) {
    visit("library", host.library);
    visit("library_error", host.library_error);
    visit("memory", host.memory);
    visit("page_size", host.page_size);
    visit("log_num_mtt", host.log_num_mtt);
    visit("log_mtts_per_seg", host.log_mtts_per_seg);
    visit("shm_free", host.shm_free);
    visit("lacks_rdma_cm", host.lacks_rdma_cm);
}

template <class Visit>
void keys(SubnetMember& member, Visit visit) {
    visit("interface", member.interface);
    visit("subnet", member.subnet);
    visit("arp_ignore", member.arp_ignore);
    visit("arp_announce", member.arp_announce);
    visit("arp_filter", member.arp_filter);
    visit("rp_filter", member.rp_filter);
    visit("lacks_source_route", member.lacks_source_route);
}

template <class Visit>
void keys(IpNetwork& network, Visit visit) {
    visit("default_interface", network.default_interface);
    visit("own_addresses", network.own_addresses);
    visit("shared", network.shared);
}

template <class Visit>
void keys(Assignment& assignment, Visit visit) {
    visit("name", assignment.name);
    visit("value", assignment.value);
    visit("file", assignment.file);
    visit("line", assignment.line);
}

template <class Visit>
void keys(InterfaceAddress& entry, Visit visit) {
    visit("interface", entry.interface);
    visit("address", entry.address);
    visit("running", entry.running);
}

template <class Visit>
void keys(GidEntry& entry, Visit visit) {
    visit("index", entry.index);
    visit("kind", entry.kind);
}

template <class Visit>
void keys(PortTables& tables, Visit visit) {
    visit("port", tables.port);
    visit("gids", tables.gids);
    visit("keys", tables.keys);
}

template <class Visit>
void keys(JobFacts& job, Visit visit) {
    visit("assignments", job.assignments);
    visit("addresses", job.addresses);
    visit("tables", job.tables);
    visit("has_gpu", job.has_gpu);
    visit("lacks_slingshot", job.lacks_slingshot);
    visit("lacks_net_plugin", job.lacks_net_plugin);
    visit("unused_net_plugin", job.unused_net_plugin);
}

template <class Visit>
void keys(Survey& survey, Visit visit) {
    visit("adapters", survey.adapters);
    visit("bare_cards", survey.bare_cards);
    visit("had_rdma", survey.had_rdma);
    visit("stale_entries", survey.stale_entries);
    visit("host", survey.host);
    visit("network", survey.network);
    visit("gpus", survey.gpus);
    visit("unused_plugstack", survey.unused_plugstack);
    visit("plugin_fails_to_load", survey.plugin_fails_to_load);
    visit("loads_pyxis", survey.loads_pyxis);
    visit("loads_plugin_first", survey.loads_plugin_first);
    visit("job", survey.job);
    visit("stage", survey.stage);
    visit("timed_out", survey.timed_out);
    visit("failure", survey.failure);
}

template <class Visit>
void keys(Facts& facts, Visit visit) {
    visit("limits", facts.limits);
    visit("exempt", facts.exempt);
    visit("container", facts.container);
    visit("asked", facts.asked);
    visit("survey", facts.survey);
    visit("probe", facts.depth);
    visit("time", facts.time);
    visit("timeout_ms", facts.time_allowed);
    visit("redirects", facts.redirects);
    visit("switched_off", facts.switched_off);
    visit("history_error", facts.history_error);
    visit("environment", facts.environment);
}

}  // namespace ibp
