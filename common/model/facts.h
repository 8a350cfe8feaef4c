#pragma once

// What is known about a node, as plain values. All of its text is printable.

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/limit.h"

namespace ibp {

inline constexpr std::size_t most_devices = 1024;

// How far the probe tries each adapter.
enum class Depth { none, quick, full };

struct Port {
    int number = 0;
    std::string state;       // ACTIVE, DOWN, INIT or ARMED; empty if it cannot be read
    std::string physical;    // LinkUp, Polling, Disabled, ...
    std::string link_layer;  // InfiniBand (Omni-Path too), Ethernet or Unknown (EFA)
    std::int64_t rate = 0;   // Mb/s; 0 if it is not known
    std::string gid_prefix;
    std::string netdev;
    int address_gid = -1;  // RoCE: the best GID with an IP address
    bool lacks_address = false;

    bool active() const { return starts_with(state, "ACTIVE"); }
    bool ethernet() const { return link_layer == "Ethernet"; }
};

struct Hardware {
    std::string driver;
    std::string firmware;
    std::string pcie;            // "8.0 GT/s x4"
    std::int64_t pcie_rate = 0;  // Mb/s; 0 if it is not known
};

// The device node that could not be opened, or the folder above it if that is what bars the way.
// For a device that is down, only the path, and only if it exists.
struct DeviceNode {
    std::string path;
    std::string numbers;  // "231:192"
    int mode = 0;
    std::int64_t owner = 0;
    std::int64_t group = 0;
};

// In the order that they are taken.
enum class Step {
    queued,
    sysfs,
    uverbs,
    node,
    library,
    provider,
    open,
    cq,
    mr,
    qp,
    loopback,
    close
};

// How far the probe of one adapter came.
struct Trial {
    enum class State { running, passed, failed, died };

    State state = State::running;
    Step step = Step::queued;
    std::string action;       // "creating the second 512-entry completion queue"
    std::int64_t pinned = 0;  // the most locked memory that the steps so far can need
    int error = 0;            // errno
    std::string detail;       // what went wrong, where errno does not say
};

struct Adapter {
    std::string name;
    bool skipped = false;  // ignored by a setting, or no adapter that jobs use
    Hardware hardware;
    std::vector<Port> ports;
    DeviceNode node;
    Trial trial;
};

// An adapter on the PCI bus that has no RDMA device.
struct BareCard {
    std::string address;
    std::string bound_driver;
    std::string module;   // the one that it needs
    bool fabric = false;  // as opposed to Ethernet
};

struct StaleEntry {
    std::string file;
    std::string what;  // "ofa-v2-ib1 (no interface ib1)"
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
};

inline constexpr const char* looking_up_user = "looking up the user";
// The probe's last action. By then it has sent all that is not about one adapter.
inline constexpr const char* trying_adapters = "trying the adapters";

// What the probe sends back.
struct Survey {
    std::vector<Adapter> adapters;
    std::vector<BareCard> bare_cards;
    std::vector<StaleEntry> stale_entries;
    Host host;
    std::string action = "starting";  // the last that it began, outside any one adapter
    bool finished = false;
    bool timed_out = false;
    std::string failure;  // why it did not finish
};

struct Facts {
    std::optional<Limits> limits;  // none for a captured tree
    bool exempt = false;           // CAP_IPC_LOCK
    std::optional<Survey> survey;  // none if nothing called for a probe
    std::chrono::milliseconds time_allowed{0};
    std::map<std::string, std::string> environment;
};

}  // namespace ibp
