// A GID index or a partition key that a job forces, against the tables of the ports that it uses.

#include "judge/variables/environment.h"
#include "text/formats.h"

namespace ibp {
namespace {

// Empty if they were not read.
PortTables tables_of(const JobReview& job, const JobPort& port) {
    return first_where(job.facts.tables, [&](auto& one) { return one.port == port.name(); });
}

// "is empty"; nothing if the entry will do, or if the port has no better one.
std::string fault_of_gid(const JobReview& job, const JobPort& port, int index, bool wants_v1) {
    using Kind = GidEntry::Kind;
    for (const GidEntry& entry : tables_of(job, port).gids) {
        if (entry.index != index) continue;
        if (entry.kind == Kind::empty) return "is empty";
        if (!port.port->address_is_v2 || starts_with(port.port->address(), "169.254.")) break;
        if (entry.kind == Kind::link_local) return "is link-local";
        if (entry.kind == Kind::roce_v1 && !wants_v1) return "is RoCE v1";
    }
    return "";
}

std::string in_hexadecimal(int key) { return hex_number(static_cast<unsigned>(key)); }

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
    return filtered(ports, [&](const JobPort& port) {
        const std::vector<int> keys = tables_of(job, port).keys;
        return !keys.empty() && !test(keys);
    });
}

// -1 unless one index has the best GID of every port.
int best_gid_of_all(const JobPorts& ports) {
    const auto best = distinct(mapped(ports, [](auto& port) { return port.port->address_gid; }));
    return best.size() == 1 ? best[0] : -1;
}

// The ports that have a routable address, and on which the search ends elsewhere.
JobPorts where_search_fails(const AddressWishes& wishes, const JobPorts& ports) {
    return filtered(ports, [&](const JobPort& port) {
        const std::vector<RoceGid>& gids = port.port->gids;
        const int chosen = own_roce_gid(wishes, gids);
        const auto will_do = [&](const RoceGid& gid) {
            // Up to 1.20, UCX takes the first IPv6 address, which is the link-local one.
            return gid.index == chosen && is_routable(gid.address) &&
                   (wishes.library != Library::ucx || !contains(gid.address, ':'));
        };
        return gids.size() < max_roce_gids && is_routable(port.port->address()) &&
               !any(gids, will_do);
    });
}

bool is_full_member(int key) { return key > partition_mask + 1; }

}  // namespace

void judge_gid_index(JobReview& job, const std::string& name, const JobPorts& ports,
                     const std::string& automatic) {
    const auto forced = job.settings.number(name);
    if (!forced) return;
    const auto wanted = job.settings.number(replaced(name, "GID_INDEX", "ROCE_VERSION_NUM"));
    const auto fault_of = [&](const JobPort& port) {
        return fault_of_gid(job, port, forced->value, wanted && wanted->value == 1);
    };
    Strings faults;
    for (const JobPorts& group : group_by(ports, fault_of)) {
        const std::string fault = fault_of(group[0]);
        if (!fault.empty()) faults.push_back(fault + " on " + ports_in_words(group));
    }
    if (faults.empty()) return;

    const int best = best_gid_of_all(ports);
    const bool one_for_all = best >= 0;
    const std::string index = std::to_string(best);
    const std::string version = ports[0].port->address_is_v2 ? "is RoCE v2 with" : "has";
    job.warn(Code::env_bad_gid, job.settings[name],
             "picks GID " + std::to_string(forced->value) + ", which " + join(faults, " and ") +
                 (one_for_all ? "; GID " + index + " " + version + " an IP address" : ""),
             one_for_all ? Advice{index} : back_to_default(automatic));
}

void judge_gid_search(JobReview& job, const std::string& library, const AddressWishes& wishes,
                      const JobPorts& roce) {
    // A front-end port often has IPv4 beside rails that have only IPv6.
    const JobPorts rails = filtered(roce, [](const JobPort& port) { return !port.front_end; });
    const JobPorts& ports = rails.empty() ? roce : rails;
    const JobPorts failing = where_search_fails(wishes, ports);
    if (wishes.roce_gid_index || failing.empty()) return;

    const auto variable = [&](const char* name) { return job.settings[library + "_IB_" + name]; };
    const Port& first = *failing[0].port;
    const std::string taken =
        wishes.library == Library::ucx
            ? (contains(first.address(), ':') ? " before 1.21 take a GID" : " take a GID")
            : " take GID " + std::to_string(own_roce_gid(wishes, first.gids));
    const std::string harm = "makes " + library + taken + " of " + ports_in_words(failing) +
                             " that is link-local and passes no router, and not " + first.address();
    AddressWishes any_range = wishes;
    any_range.range.clear();
    AddressWishes other_family = wishes;
    other_family.ipv6 = !wishes.ipv6;
    if (where_search_fails(any_range, ports).empty()) {
        job.warn(Code::env_bad_gid, variable("ADDR_RANGE"), harm, back_to_default(""));
    } else if (where_search_fails(other_family, ports).empty()) {
        job.warn(Code::env_bad_gid, variable("ADDR_FAMILY"), harm,
                 wishes.ipv6 ? back_to_default("AF_INET") : Advice{"AF_INET6"});
    } else if (const int best = best_gid_of_all(ports); best >= 0) {
        job.warn(Code::env_bad_gid, variable("GID_INDEX"), harm, {std::to_string(best)});
    } else {
        job.findings.push_back(
            {Code::env_bad_gid, about_variable(variable("GID_INDEX").name),
             "no one GID index suits all ports, and its own search " + harm,
             by_administrator("give all ports addresses of one family, and none in 169.254")});
    }
}

// NCCL takes index 0 unless it is told otherwise, whatever is there.
void judge_key_index(JobReview& job, const std::string& name, const JobPorts& ports) {
    const auto forced = job.settings.number(name);
    if (!forced && !job.may_use(Library::nccl)) return;
    const int value = forced ? forced->value : 0;
    const auto index = static_cast<std::size_t>(value);
    const auto has_entry = [&](const std::vector<int>& keys) {
        return index < keys.size() && (keys[index] & partition_mask) != 0;
    };
    const JobPorts failing = whose_keys_fail(job, ports, [&](const std::vector<int>& keys) {
        if (!any(keys, is_full_member)) return !forced || has_entry(keys);
        return has_entry(keys) && is_full_member(keys[index]);
    });
    if (failing.empty()) return;

    const std::vector<int> keys = tables_of(job, failing[0]).keys;
    // People often give the key itself.
    int advised = has_entry(keys) ? -1 : index_of_key(keys, value);
    for (std::size_t i = 0; i < keys.size() && advised < 0; ++i) {
        if (is_full_member(keys[i])) advised = static_cast<int>(i);
    }
    job.warn(Code::env_bad_pkey, job.settings[name],
             std::string(forced ? "is an index into" : "means index 0 of") +
                 " the table of partition keys, and has " +
                 (has_entry(keys) ? "only limited membership, with which nodes cannot talk to each "
                                    "other, on "
                                  : "no entry on ") +
                 ports_in_words(failing) + "; " + failing[0].name() + " has " + keys_in_words(keys),
             {std::to_string(std::max(advised, 0))});
}

void judge_key(JobReview& job, const std::string& name, const JobPorts& ports) {
    const auto forced = job.settings.number(name);
    if (!forced || ports.empty()) return;
    const auto has_key = [&](auto& keys) { return index_of_key(keys, forced->value) >= 0; };
    const JobPorts failing = whose_keys_fail(job, ports, has_key);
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
