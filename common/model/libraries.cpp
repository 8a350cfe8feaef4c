#include "model/libraries.h"

#include <cstdlib>
#include <tuple>

namespace ibp {
namespace {

// NCCL 2.21 and later. Without a match it stays at GID 0.
int gid_of_nccl(const AddressWishes& wishes, const std::vector<RoceGid>& table) {
    int other_version = 0;
    // A range of the other family, or one that cannot be read, holds every address.
    const bool ranged = contains(wishes.range, ':') == wishes.ipv6;
    for (const RoceGid& entry : table) {
        const Gid gid = parse_gid(entry.address).value_or(Gid());
        if (classify_gid(gid, true) != (wishes.ipv6 ? GidKind::routable : GidKind::ipv4) ||
            (ranged && !is_in_subnet(gid, wishes.range).value_or(true))) {
            continue;
        }
        if ((entry.v2 ? 2 : 1) == wishes.roce_version) return entry.index;
        if (other_version == 0 && !wishes.ipv6) other_version = entry.index;
    }
    return other_version;
}

// RoCE v2 before v1, and in each IPv4, then IPv6, then IPv6's link-local address.
int gid_of_ucx(const std::vector<RoceGid>& table) {
    const auto rank = [](const RoceGid& entry) {
        const GidKind kind = classify_gid(parse_gid(entry.address).value_or(Gid()), true);
        return std::make_tuple(!entry.v2, kind != GidKind::ipv4, kind != GidKind::routable);
    };
    return table.empty() ? 0 : least_by(table, rank).index;
}

}  // namespace

std::string name_of(Library library) { return library == Library::nccl ? "NCCL" : "UCX"; }

std::vector<Library> libraries_shown(const JobSettings& settings, bool has_gpu) {
    std::vector<Library> shown;
    const bool sockets = lower(settings.value("NCCL_NET")) == "socket" ||
                         std::strtol(settings.value("NCCL_IB_DISABLE").c_str(), nullptr, 0) != 0;
    if ((has_gpu || settings.has_any("NCCL_")) && !sockets) shown.push_back(Library::nccl);
    if (settings.has_any("UCX_") || settings.value("OMPI_MCA_pml") == "ucx") {
        shown.push_back(Library::ucx);
    }
    return shown;
}

AddressWishes gid_search_of(const std::string& prefix, const JobSettings& settings) {
    AddressWishes wishes;
    wishes.library = Library::nccl;
    wishes.roce_gid_index = settings.number(prefix + "GID_INDEX");
    wishes.ipv6 = settings.value(prefix + "ADDR_FAMILY") == "AF_INET6";
    wishes.range = settings.value(prefix + "ADDR_RANGE");
    wishes.roce_version =
        settings.number(prefix + "ROCE_VERSION_NUM").value_or(Forced{2, ""}).value;
    return wishes;
}

AddressWishes wishes_of(Library library, const JobSettings& settings) {
    const auto number = [&](const char* name) {
        return static_cast<std::uint8_t>(settings.number(name).value_or(Forced()).value);
    };
    const bool nccl = library == Library::nccl;
    AddressWishes wishes = nccl ? gid_search_of("NCCL_IB_", settings) : AddressWishes();
    wishes.service_level = number(nccl ? "NCCL_IB_SL" : "UCX_IB_SL") & 0xf;
    wishes.traffic_class = number(nccl ? "NCCL_IB_TC" : "UCX_IB_TRAFFIC_CLASS");
    if (nccl) {
        wishes.key_index = settings.number("NCCL_IB_PKEY");
        return wishes;
    }
    wishes.roce_gid_index = wishes.infiniband_gid_index = settings.number("UCX_IB_GID_INDEX");
    wishes.key = settings.number("UCX_IB_PKEY");
    if (wishes.key) wishes.key->value &= partition_mask;
    wishes.own_traffic_class = !settings.number("UCX_IB_TRAFFIC_CLASS");
    return wishes;
}

int own_roce_gid(const AddressWishes& wishes, const std::vector<RoceGid>& table) {
    return wishes.library == Library::nccl ? gid_of_nccl(wishes, table) : gid_of_ucx(table);
}

int own_key_index(const AddressWishes& wishes, bool ethernet, int count,
                  const std::function<int(int)>& key_at) {
    if (wishes.library == Library::nccl || ethernet) {
        const int index = wishes.key_index ? wishes.key_index->value : 0;
        return index < count && (key_at(index) & partition_mask) != 0 ? index : -1;
    }
    int limited = -1;
    for (int index = 0; index < count; ++index) {
        const int key = key_at(index);
        const int partition = key & partition_mask;
        if (partition == 0 || (wishes.key && partition != wishes.key->value)) continue;
        if (key > partition_mask) return index;
        if (limited < 0) limited = index;
    }
    return limited;
}

std::uint8_t traffic_class_of(const AddressWishes& wishes, bool roce_v2,
                              const std::string& vendor_file) {
    if (!wishes.own_traffic_class || !roce_v2) return wishes.traffic_class;
    constexpr std::string_view label = "Global tclass=";
    if (!starts_with(vendor_file, label)) return 106;
    return static_cast<std::uint8_t>(std::strtoul(&vendor_file[label.size()], nullptr, 10));
}

}  // namespace ibp
