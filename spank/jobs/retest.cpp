#include "jobs/retest.h"

#include <cstring>

#include "settings/hostlist.h"

namespace ibp {

RetestOutcome run_retest(const Retest& retest, Deadline deadline) {
    const std::string size = std::to_string(retest.peers.size() + 1);
    const Strings flags =
        joined(retest.flags, {"--for-retest=" + retest.purpose + ":" + retest.node});
    const Strings options{"--no-allocate", "--chdir=/", "--nodes=" + size, "--ntasks=" + size,
                          "--nodelist=" + retest.node + "," + join(retest.peers, ",")};
    const ChildResult srun = ask_slurm(command_for_ranks(options, flags), deadline);
    const std::size_t mark = srun.output.rfind(verdict_mark);
    const std::string report = printable_lines(srun.output.substr(0, mark));
    if (mark == std::string::npos) {
        const ChildResult errors{"", srun.status, srun.failure, srun.errors};
        return {{Look::doubtful, "it gave no verdict; srun: " + complaint_of(errors)}, report};
    }
    const Reply reply{{srun.output.substr(mark + std::strlen(verdict_mark)), 0, ""}};
    return {look_in(reply, [] { return true; }), report};
}

Strings as_flags(const std::vector<Word>& settings) {
    Strings flags;
    for (const Word& word : settings) {
        extend(flags, {"--" + replaced(word.key, "_", "-"), word.value.value_or("")});
    }
    return flags;
}

bool is_up(const NodeState& state) {
    return !any(split(state.state, '+'), [](const std::string& part) {
        return starts_with(part, "power") ||
               one_of(part, {"down", "future", "unknown", "not_responding", "reboot_issued"});
    });
}

Strings nearest_peers(const std::string& node, const Listing& listing, std::size_t most,
                      const std::function<bool(const std::string& name, bool idle)>& may_serve) {
    Strings names{node};
    for (const NodeState& state : listing.all) {
        const auto is_shared = [&](auto& own) { return own.partition == state.partition; };
        if (state.out_of_service || !is_up(state) || !any(listing.own, is_shared)) continue;
        for (const std::string& name : hosts_in(state.nodes)) {
            if (may_serve(name, starts_with(state.state, "idle"))) names.push_back(name);
        }
    }
    names = distinct(names);
    std::sort(names.begin(), names.end(), comes_before);
    const auto own =
        static_cast<std::size_t>(std::find(names.begin(), names.end(), node) - names.begin());
    Strings peers;
    for (std::size_t distance = 1; distance < names.size() && peers.size() < most; ++distance) {
        if (distance <= own) peers.push_back(names[own - distance]);
        if (own + distance < names.size()) peers.push_back(names[own + distance]);
    }
    peers.resize(std::min(peers.size(), most));
    return peers;
}

bool site_has_own_prolog(Deadline deadline) {
    const ChildResult config = ask_slurm({"scontrol", "show", "config"}, deadline);
    return !config.ok() || any(split(config.output, '\n'), [](const std::string& line) {
        const Strings words = fields_of(line);
        return words.size() > 2 && split(words[0], '[')[0] == "Prolog" && words[2] != "(null)" &&
               !holds(words[2], "/ib-preflight/slurm-prolog");
    });
}

}  // namespace ibp
