#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include "os/fd.h"
#include "probe/verbs/endpoint.h"

namespace ibp {
namespace {

template <class Value>
std::string raw(const Value& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

// `bytes` are a multiple of four long.
std::string attribute(unsigned short type, const std::string& bytes) {
    return raw(rtattr{static_cast<unsigned short>(RTA_LENGTH(bytes.size())), type}) + bytes;
}

}  // namespace

int look_up_route(const Gid& from, const Gid& to, unsigned through) {
    const std::size_t start = classify_gid(from, true) == GidKind::ipv4 ? 12 : 0;
    rtmsg route{};
    route.rtm_family = start > 0 ? AF_INET : AF_INET6;
    route.rtm_dst_len = route.rtm_src_len = start > 0 ? 32 : 128;
    route.rtm_flags = through != 0 ? 0x2000 : 0;  // RTM_F_FIB_MATCH, which old headers lack
    const std::string body = raw(route) + attribute(RTA_DST, raw(to).substr(start)) +
                             attribute(RTA_SRC, raw(from).substr(start)) +
                             attribute(RTA_OIF, raw(through));
    const auto size = static_cast<std::uint32_t>(NLMSG_LENGTH(body.size()));
    const Fd kernel(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE));
    std::array<int, 256> reply{};
    if (!write_all(kernel.get(), raw(nlmsghdr{size, RTM_GETROUTE, NLM_F_REQUEST, 0, 0}) + body) ||
        read(kernel.get(), reply.data(), sizeof reply) < 0) {
        return 0;
    }
    auto* head = reinterpret_cast<nlmsghdr*>(reply.data());
    if (head->nlmsg_type == NLMSG_ERROR) return *static_cast<int*>(NLMSG_DATA(head));
    int left = static_cast<int>(std::min(RTM_PAYLOAD(head), sizeof reply / 2));
    for (rtattr* item = RTM_RTA(NLMSG_DATA(head)); RTA_OK(item, left);
         item = RTA_NEXT(item, left)) {
        if (item->rta_type == RTA_OIF) return *static_cast<int*>(RTA_DATA(item));
    }
    return 0;
}

}  // namespace ibp
