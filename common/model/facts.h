#pragma once

// What is known about a node, as plain values with printable text. As keyed JSON, they are the
// probe's reply and a capture.

#include <chrono>
#include <map>
#include <vector>

#include "model/address.h"
#include "model/depth.h"
#include "model/limit.h"
#include "model/pci.h"

namespace ibp {

inline constexpr std::size_t max_devices = 1024;
inline constexpr std::size_t max_ports = 4096;    // on a node
inline constexpr std::size_t max_roce_gids = 16;  // a port's facts must fit one write to a pipe

struct Port {
    int number = 0;
    std::string state;       // ACTIVE, DOWN, INIT or ARMED; empty if it cannot be read
    std::string physical;    // LinkUp, Polling, Disabled, ...
    std::string link_layer;  // InfiniBand (Omni-Path too), Ethernet, Unknown (EFA); or empty
    std::int64_t rate = 0;   // Mb/s; 0 if it is not known
    std::string gid_prefix;
    std::string netdev;
    int mtu = 0;           // of that interface; 0 if it is not known
    int address_gid = -1;  // RoCE: the best GID with an IP address
    bool address_is_v2 = false;
    bool lacks_address = false;
    // It carries no RDMA: a switchdev representor, or a port with RoCE switched off.
    bool lacks_gid_table = false;
    std::vector<RoceGid> gids;  // the first that have an IP address
    int bond_size = 0;          // how many members its interface has, if that is a bond
    Strings dead_members;

    // That of `address_gid`; empty if it is not known.
    std::string address() const {
        return first_where(gids, [&](auto& gid) { return gid.index == address_gid; }).address;
    }
    bool active() const { return starts_with(state, "ACTIVE"); }
    bool ethernet() const { return link_layer == "Ethernet"; }
    bool fabric() const { return !link_layer.empty() && !ethernet(); }

    IBP_KEYS(number, state, physical, link_layer, gid_prefix, netdev, mtu, address_gid,
             address_is_v2, lacks_address, lacks_gid_table, gids, bond_size, dead_members,
             rate IBP_AS(rate_mbps))
};

struct Hardware {
    std::string driver;
    std::string firmware;
    std::string guid;            // "0002:c903:00f9:bfa0"; empty if it lacks one
    std::string model;           // "MT4129"
    std::string board_id;        // which NVIDIA calls the PSID
    std::string pcie;            // "8.0 GT/s x4"
    std::int64_t pcie_rate = 0;  // Mb/s; 0 if it is not known
    bool lacks_guid = false;     // as a virtual function does until it is given one

    IBP_KEYS(driver, firmware, guid, model, board_id, pcie, lacks_guid, pcie_rate IBP_AS(pcie_mbps))
};

// The device node that was tried last. If it could not be opened, the rest describes it, or the
// folder above it if that is what bars the way.
struct DeviceNode {
    std::string path;
    std::string numbers = {};  // "231:192"
    int mode = 0;
    std::int64_t owner = 0;
    std::int64_t group = 0;
    IBP_KEYS(path, numbers, mode, owner, group)
};

// What the probe does with one adapter, in order.
IBP_ENUM(Step, queued, sysfs, uverbs, node, library, list, provider, open, cq, mr, qp, loopback,
         close)

// How far the probe of one adapter came.
struct Trial {
    IBP_MEMBER_ENUM(State, running, passed, failed)

    State state = State::running;
    Step step = Step::queued;
    int nth = 0;              // a step can be taken several times in a trial; counts from 1
    std::int64_t amount = 0;  // the entries of a completion queue, the bytes to register
    std::int64_t pinned = 0;  // the most locked memory that the steps so far can need
    int error = 0;            // errno
    std::string detail = {};  // what went wrong, where errno does not say

    IBP_KEYS(state, step, nth, amount, pinned, detail, error IBP_AS(errno))
};

// How much a counter grew between two runs of `health`. Times are in seconds.
struct Rise {
    std::string counter;
    std::int64_t amount = 0;
    std::int64_t age = 0;     // since the later run
    std::int64_t period = 0;  // between the two
    IBP_KEYS(counter, amount, age, period)
};

// A port's counters, which only `health` reads.
struct Reading {
    int port = 0;
    std::string instance;  // changes when the driver is loaded anew
    std::map<std::string, std::int64_t> values;
    bool refused = false;     // the driver answered with an error
    std::vector<Rise> rises;  // from the history, oldest first

    // Below 0 for a counter that has been reset, which says nothing.
    std::int64_t rise_since(const Reading& before, const std::string& counter) const {
        if (before.values.count(counter) == 0 || values.count(counter) == 0) return 0;
        return values.at(counter) - before.values.at(counter);
    }

    IBP_KEYS(port, instance, values, refused, rises)
};

struct Adapter {
    // Why the probe left it alone.
    IBP_MEMBER_ENUM(Skipped, no, ignored, usnic, no_adapter, nvswitch)

    std::string name;
    std::string pci_address;
    std::string slot;  // as the machine's firmware numbers it, if it does
    Skipped skipped = Skipped::no;
    Hardware hardware;
    std::vector<Port> ports;
    DeviceNode node;
    Trial trial;
    std::string exhausted_cgroup;  // the rdma.max that explains a trial's EAGAIN
    std::string ending;            // how its probe died, if it did
    std::vector<Reading> readings;
    // By the number of a port that is down: what shows that it was meant to work.
    std::map<std::string, std::string> signs_of_use;

    IBP_KEYS(name, pci_address, slot, skipped, hardware, ports, trial, exhausted_cgroup, ending,
             readings, signs_of_use, node IBP_AS(device_node))
};

// An adapter on the PCI bus that has no RDMA device.
struct BareCard {
    // An onboard card is an ordinary NIC that many servers have, and whose RDMA few of them use.
    IBP_MEMBER_ENUM(Kind, fabric, ethernet, onboard)

    std::string address;
    std::string bound_driver;
    std::string module;  // the one that it needs
    Kind kind = Kind::ethernet;

    IBP_KEYS(bound_driver, module, kind, address IBP_AS(pci_address))
};

// A node's compute GPUs of one make.
struct Gpus {
    IBP_MEMBER_ENUM(Make, nvidia, amd)
    // How an adapter gets at their memory. The last two say why it cannot.
    IBP_MEMBER_ENUM(Access, unknown, peer_memory, dma_buf, closed_module, old_kernel)

    Make make = Make::nvidia;
    Strings addresses = {};
    Access access = Access::unknown;

    IBP_KEYS(make, access, addresses IBP_AS(pci_addresses))
};

struct StaleEntry {
    std::string file;
    std::string what;  // "ofa-v2-ib1 (no interface ib1)"
    IBP_KEYS(file, what)
};

struct Host {
    std::string library;  // the libibverbs that was loaded
    std::string library_error;
    std::int64_t memory = 0;
    std::int64_t page_size = 0;
    int log_num_mtt = -1;  // -1 unless mlx4 is loaded and takes its size from the parameter
    int log_mtts_per_seg = -1;
    std::int64_t shm_free = -1;
    bool lacks_rdma_cm = false;
    IBP_KEYS(library, library_error, memory, page_size, log_num_mtt, log_mtts_per_seg, shm_free,
             lacks_rdma_cm)
};

// An interface whose IPv4 subnet is on another interface too.
struct SubnetMember {
    std::string interface;
    std::string subnet;  // "10.1.0.0/24"
    // As they take effect; -1 if they cannot be read.
    int arp_ignore = -1;
    int arp_announce = -1;
    int arp_filter = -1;
    int rp_filter = -1;
    bool lacks_source_route = false;  // what is sent from its address leaves by another interface

    bool has(const std::string& on, const std::string& address) const {
        return on == interface && is_in_subnet(parse_gid(address).value_or(Gid()), subnet) == true;
    }

    IBP_KEYS(interface, subnet, arp_ignore, arp_announce, arp_filter, rp_filter, lacks_source_route)
};

// It is read only on a RoCE node with several ports.
struct IpNetwork {
    std::string default_interface;  // of the default route that wins
    Strings own_addresses;          // of the host's name, by /etc/hosts
    std::vector<SubnetMember> shared;
    IBP_KEYS(default_interface, own_addresses, shared)
};

// A variable that is set in a file which NCCL or UCX would read.
struct Assignment {
    std::string name;
    std::string value;
    std::string file = {};
    int line = 0;
    IBP_KEYS(name, value, file, line)
};

// One address of a network interface. Each interface also appears once without an address.
struct InterfaceAddress {
    std::string interface;
    std::string address;
    bool running = false;
    IBP_KEYS(interface, address, running)
};

struct GidEntry {
    IBP_MEMBER_ENUM(Kind, empty, link_local, roce_v1, routable)

    int index = 0;
    Kind kind = Kind::empty;
    IBP_KEYS(index, kind)
};

// As much of a port's tables as the job's variables refer to.
struct PortTables {
    std::string port;  // "mlx5_0:1"
    std::vector<GidEntry> gids;
    std::vector<int> keys = {};  // from index 0, up to the one that the job asks for or to the end
    IBP_KEYS(port, gids, keys)
};

// What the job's own settings are judged by. Each part is read only if a variable calls for it.
struct JobFacts {
    std::vector<Assignment> assignments;      // those that take effect
    std::vector<InterfaceAddress> addresses;  // in the kernel's order, which NCCL goes by
    std::vector<PortTables> tables;
    bool has_gpu = false;
    bool lacks_slingshot = false;
    bool lacks_net_plugin = false;  // NCCL's, where the job's loader would look; asked only on EFA
    std::string unused_net_plugin;  // one that is installed elsewhere
    IBP_KEYS(assignments, addresses, tables, has_gpu, lacks_slingshot, lacks_net_plugin,
             unused_net_plugin)
};

// What the probe does with the node, in order. By `adapters` it has sent all that is not about
// one adapter.
IBP_ENUM(Stage, starting, user, devices, library, adapters, finished)

// Whether Slurm loads the plugin. All are empty if it is not installed, or if that cannot be told.
struct PluginUse {
    std::string unused = {};  // the plugstack.conf that Slurm reads, if it leaves out the plugin
    std::string enabled_by = {};    // or else the slurm.conf that leads to it
    std::string pyxis = {};         // the file whose line loads pyxis
    std::string before_pyxis = {};  // the file whose line loads the plugin, if that comes earlier
    bool fails_to_load = false;

    IBP_KEYS(unused, pyxis, before_pyxis, fails_to_load)
};

// What the probe sends back.
struct Survey {
    std::vector<Adapter> adapters;
    std::vector<BareCard> bare_cards;
    bool had_rdma = false;  // by the history; it is asked only if no adapter is left
    std::vector<StaleEntry> stale_entries;
    Host host;
    IpNetwork network;
    std::vector<Gpus> gpus;
    PluginUse plugin;
    JobFacts job;
    Stage stage = Stage::starting;  // the last that it began
    bool timed_out = false;
    std::string failure;  // why it did not finish

    bool finished() const { return stage == Stage::finished; }
    IBP_KEYS(adapters, bare_cards, had_rdma, stale_entries, host, network, gpus, plugin, job, stage,
             timed_out, failure)
};

struct Facts {
    std::optional<Limits> limits;  // none for a tree of files
    bool exempt = false;           // CAP_IPC_LOCK
    bool container = false;
    bool asked = false;            // by a user, through `check` or `run`, rather than by a launch
    std::optional<Survey> survey;  // none if nothing called for a probe
    std::optional<Depth> depth;    // of that probe; an early capture does not say
    std::optional<std::int64_t> time;  // in seconds since 1970; none for a tree of files
    std::chrono::milliseconds time_allowed{0};
    std::vector<Redirect> redirects;
    bool switched_off = false;
    std::string history_error;
    std::map<std::string, std::string> environment;  // those of `job_variables` that are set

    IBP_KEYS(limits, exempt, container, asked, survey, time, redirects, switched_off, history_error,
             environment, depth IBP_AS(probe), time_allowed IBP_AS(timeout_ms))
};

}  // namespace ibp
