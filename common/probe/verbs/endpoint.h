#pragma once

#include <tuple>

#include "model/address.h"
#include "os/tree.h"
#include "probe/verbs/verbs.h"

namespace ibp {

// How long a reliable connection tries before it gives a message up.
struct Retries {
    std::uint8_t timeout;  // each try lasts 4.096 us times two to this power
    std::uint8_t count;
};

// What a library chooses on a port.
struct Choice {
    std::uint8_t gid_index = 0;
    std::uint16_t key_index = 0;
    std::uint16_t key = 0;
    std::uint8_t service_level = 0;
    std::uint8_t traffic_class = 0;

    auto parts() const { return std::tie(gid_index, key_index, service_level, traffic_class); }
};

// One port of an open device, with the GID and the partition key that a library would use on it.
// Functions that return an int give an errno, or 0.
class Endpoint {
public:
    Endpoint(const Verbs& verbs, const Tree& tree, ibv_context* context, int port,
             const AddressWishes& wishes);

    ibv_ah_attr route_to(const Address& peer) const;

    // Each takes a new queue pair to "ready to send". On RoCE `connect` can wait seconds for ARP.
    int open_for_datagrams(ibv_qp* qp, std::uint32_t queue_key) const;
    int connect(ibv_qp* qp, const Address& peer, std::uint32_t peer_queue, Retries retries,
                unsigned remote_access = 0) const;

    std::string obstacle;   // why nothing can be sent from here; empty if something can
    Strings forced_by;      // the variables that chose its GID and key
    std::string interface;  // on RoCE, the one that has its GID
    Address address;
    Choice choice;
    bool misdirected = false;  // the obstacle is a variable that names an entry the port lacks
    bool ethernet = false;
    bool can_connect;  // EFA has datagrams only

private:
    void choose_gid(const Tree& tree, const ibv_port_attr& attributes, const AddressWishes& wishes);
    void choose_key(const ibv_port_attr& attributes, const AddressWishes& wishes);
    int search_gid(const Tree& tree, int count, const AddressWishes& wishes) const;
    bool is_roce_v2(const Tree& tree, int index) const;
    ibv_gid gid_at(int index) const;
    unsigned key_at(int index) const;
    void lack(const std::optional<Forced>& forced, const std::string& what);

    const Verbs& verbs_;
    ibv_context* context_;
    std::string folder_;  // in sysfs
    std::uint8_t port_;
    bool always_global_ = false;
};

Gid gid_of(const Address& address);

// As `ip route get`, with `fibmatch oif` if an interface is given. The index of the route's
// interface, the kernel's errno made negative, or 0 if it does not say.
int look_up_route(const Gid& from, const Gid& to, unsigned through = 0);

ibv_sge span_of(const ibv_mr* region, std::size_t offset, std::size_t size);
// A signalled request to send what `from` holds.
ibv_send_wr send_request(ibv_sge& from, std::uint64_t id = 0);
int post(ibv_qp* qp, ibv_send_wr request);
int post(ibv_qp* qp, ibv_recv_wr request);

}  // namespace ibp
