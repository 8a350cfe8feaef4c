#pragma once

#include "model/codes.h"
#include "model/depth.h"
#include "model/limit.h"
#include "os/deadline.h"

namespace ibp {

IBP_ENUM(Mode, off, observe, fix, strict, fabric)

enum class WholeJob { automatic, no, nodes, fabric };
enum class DrainChoice { automatic, no, yes };
enum class LinkChoice { automatic, infiniband, ethernet };
enum class JobChoice { all, multi_node };
IBP_WORDS(WholeJob, "auto, no, nodes, fabric")
IBP_WORDS(DrainChoice, "auto, no, yes")
IBP_WORDS(LinkChoice, "auto, infiniband, ethernet")
IBP_WORDS(JobChoice, "all, multi-node")

std::optional<Mode> parse_mode(std::string_view text);

std::string names_of(const std::vector<Mode>& modes);

struct PortName {
    std::string device;  // in lower case
    int number = 0;      // 0: any one port of the device

    std::string text() const;
};

// A number of nodes, or a share of them.
struct DrainLimit {
    std::int64_t amount = 10'000;  // of a share, in thousandths of a per cent
    bool is_share = true;

    std::size_t out_of(std::size_t nodes) const;
    std::string text() const;
};

struct Settings {
    Mode mode = Mode::fix;
    std::vector<Mode> user_modes{Mode::off, Mode::observe, Mode::fix, Mode::strict, Mode::fabric};
    Limit memlock = Limit::unlimited;
    std::optional<Limit> min_memlock;
    std::optional<Limit> nofile;
    std::optional<Limit> stack;
    LinkChoice link_layer = LinkChoice::automatic;
    std::optional<int> min_ports;
    std::vector<PortName> ports;
    std::optional<std::int64_t> min_rate;  // Mb/s
    Strings ignore_devices;
    std::vector<Code> ignore;
    std::vector<Code> fail;
    JobChoice check_jobs = JobChoice::all;
    WholeJob whole_job = WholeJob::automatic;
    int requeue = 2;
    DrainChoice drain = DrainChoice::automatic;
    DrainLimit drain_limit;
    std::string health_user = "nobody";
    Depth probe = Depth::quick;
    Milliseconds timeout{5000};
    Milliseconds fabric_timeout{30'000};
    int max_flaps = 3;
    std::string state_dir = "/var/lib/ib-preflight";

    Limit needed_memlock() const {
        return min_memlock.value_or(std::min(Limit{512 * MiB}, memlock));
    }
    bool ignores(Code code) const { return contains(ignore, code); }
    bool expects_rdma() const { return min_ports.value_or(0) > 0 || !ports.empty(); }
};

// A row of the table that parsing, flags, help and `config` all come from.
struct Setting {
    std::string_view key;
    std::string_view meaning;
    std::string_view takes;
    // Leaves the settings unspecified if it fails.
    bool (*parse)(Settings& settings, const std::string& value);
    // In the canonical form, which `parse` reads back.
    std::string (*show)(const Settings& settings);
};

const std::vector<Setting>& setting_table();

inline const Setting* find_setting(const std::string& key) {
    return find_where(setting_table(), [&](const Setting& one) { return one.key == key; });
}

}  // namespace ibp
