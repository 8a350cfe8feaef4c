// A GID index or a partition key that a job forces, against the tables of the ports that it uses.

#include <cstdio>

#include "judge/variables/environment.h"

namespace ibp {
namespace {

// Empty if they were not read.
PortTables tables_of(const JobReview& job, const JobPort& port) {
    for (const PortTables& tables : job.facts.tables) {
        if (tables.port == port.name()) return tables;
    }
    return {};
}

// "is empty"; nothing if the entry will do, or if the port has no better one.
std::string fault_of_gid(const JobReview& job, const JobPort& port, int index) {
    using Kind = GidEntry::Kind;
    const bool wants_v1 =
        job.settings.number("NCCL_IB_ROCE_VERSION_NUM").value_or(Forced()).value == 1;
    for (const GidEntry& entry : tables_of(job, port).gids) {
        if (entry.index != index) continue;
        if (entry.kind == Kind::empty) return "is empty";
        if (!port.port->address_is_v2) break;
        if (entry.kind == Kind::link_local) return "is link-local";
        if (entry.kind == Kind::roce_v1 && !wants_v1) return "is RoCE v1";
    }
    return "";
}

std::string in_hexadecimal(int key) {
    std::array<char, 16> text{};
    (void)std::snprintf(text.data(), text.size(), "0x%x", static_cast<unsigned>(key));
    return text.data();
}

// -1 if the table lacks it.
int index_of_key(const std::vector<int>& keys, int key) {
    const auto found = std::find_if(keys.begin(), keys.end(), [&](int entry) {
        return (entry & partition_mask) != 0 && (entry & partition_mask) == (key & partition_mask);
    });
    return found == keys.end() ? -1 : static_cast<int>(found - keys.begin());
}

// "0xffff at index 0, 0x8001 at index 1"
std::string keys_in_words(const std::vector<int>& keys) {
    Strings words;
    for (std::size_t index = 0; index < keys.size(); ++index) {
        if ((keys[index] & partition_mask) == 0) continue;
        words.push_back(in_hexadecimal(keys[index]) + " at index " + std::to_string(index));
    }
    return words.empty() ? "no key" : in_words(words);
}

// The ports whose table was read and fails the test.
JobPorts whose_keys_fail(const JobReview& job, const JobPorts& ports,
                         const std::function<bool(const std::vector<int>&)>& test) {
    return ports_where(ports, [&](const JobPort& port) {
        const std::vector<int> keys = tables_of(job, port).keys;
        return !keys.empty() && !test(keys);
    });
}

std::string ports_in_words(const JobPorts& ports) {
    return in_words(names_of(PortViews(ports.begin(), ports.end())));
}

}  // namespace

void judge_gid_index(JobReview& job, const std::string& name, const JobPorts& ports,
                     const std::string& automatic) {
    const auto forced = job.settings.number(name);
    if (!forced) return;
    const auto fault_of = [&](const JobPort& port) {
        return fault_of_gid(job, port, forced->value);
    };
    Strings faults;
    for (const JobPorts& group : group_by(ports, fault_of)) {
        const std::string fault = fault_of(group[0]);
        if (!fault.empty()) faults.push_back(fault + " on " + ports_in_words(group));
    }
    if (faults.empty()) return;

    const int best = ports[0].port->address_gid;
    const bool one_for_all = best >= 0 && !any(ports, [&](const JobPort& port) {
                                 return port.port->address_gid != best;
                             });
    const std::string index = std::to_string(best);
    const std::string version = ports[0].port->address_is_v2 ? "is RoCE v2 with" : "has";
    job.warn(Code::env_bad_gid, job.settings[name],
             "picks GID " + std::to_string(forced->value) + ", which " + join(faults, " and ") +
                 (one_for_all ? "; GID " + index + " " + version + " an IP address" : ""),
             one_for_all ? Advice{index} : back_to_default(automatic));
}

void judge_key_index(JobReview& job, const std::string& name, const JobPorts& ports) {
    const auto forced = job.settings.number(name);
    if (!forced) return;
    const auto index = static_cast<std::size_t>(forced->value);
    const JobPorts failing = whose_keys_fail(job, ports, [&](const std::vector<int>& keys) {
        return index < keys.size() && (keys[index] & partition_mask) != 0;
    });
    if (failing.empty()) return;

    const std::vector<int> keys = tables_of(job, failing[0]).keys;
    // People often give the key itself.
    int advised = index_of_key(keys, forced->value);
    for (std::size_t i = 0; i < keys.size() && advised < 0; ++i) {
        if (keys[i] > partition_mask + 1) advised = static_cast<int>(i);
    }
    job.warn(Code::env_bad_pkey, job.settings[name],
             "is an index into the table of partition keys, and has no entry on " +
                 ports_in_words(failing) + "; " + failing[0].name() + " has " + keys_in_words(keys),
             {std::to_string(std::max(advised, 0))});
}

void judge_key(JobReview& job, const std::string& name, const JobPorts& ports) {
    const auto forced = job.settings.number(name);
    if (!forced || ports.empty()) return;
    const JobPorts failing = whose_keys_fail(job, ports, [&](const std::vector<int>& keys) {
        return index_of_key(keys, forced->value) >= 0;
    });
    if (!failing.empty()) {
        job.warn(Code::env_bad_pkey, job.settings[name],
                 "is no partition of " + ports_in_words(failing) + "; " + failing[0].name() +
                     " has " + keys_in_words(tables_of(job, failing[0]).keys),
                 back_to_default("auto"));
    } else if (forced->value > partition_mask) {
        job.warn(Code::env_bad_pkey, job.settings[name],
                 "is above 0x7fff: the key must be given without its membership bit",
                 {in_hexadecimal(forced->value & partition_mask)});
    }
}

}  // namespace ibp
