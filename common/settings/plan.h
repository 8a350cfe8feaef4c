#pragma once

#include "settings/load.h"

namespace ibp {

// What is to be done for one launch, given the site's settings and the user's wish.
struct Plan {
    Configuration configuration;
    Mode mode = Mode::fix;
    bool picked = false;         // by the user
    bool checks = true;          // or only raises limits
    std::string complaint = {};  // about a mode that the user may not have

    const Settings& settings() const { return configuration.settings; }
    bool raises() const { return mode >= Mode::fix; }
    bool strict() const { return mode >= Mode::strict; }
    // A typo never stops a cluster: it may have voided the word that excuses a node.
    bool held_back_by_typo() const {
        return !configuration.problems.empty() && !(picked && strict());
    }
    // With probe=none the node is looked at only to learn whether a low limit matters there.
    bool probes(const std::optional<Limits>& limits) const {
        return checks && (settings().probe != Depth::none || !limits ||
                          limits->memlock < settings().needed_memlock());
    }
    bool may_refuse() const { return raises() && !held_back_by_typo(); }
    WholeJob whole_job() const {
        if (!checks || held_back_by_typo()) return WholeJob::no;
        if (mode == Mode::fabric) return WholeJob::fabric;
        if (settings().whole_job != WholeJob::automatic) return settings().whole_job;
        return strict() ? WholeJob::nodes : WholeJob::no;
    }
    int requeues() const { return configuration.problems.empty() ? settings().requeue : 0; }
    // By the site's mode alone, since no user may have a node drained.
    bool drains() const {
        const Settings& site = settings();
        const Mode least = site.drain == DrainChoice::yes ? Mode::fix : Mode::strict;
        return site.drain != DrainChoice::no && site.mode >= least && site.drain_limit.amount > 0 &&
               configuration.problems.empty();
    }
};

// Whether a word that was not obeyed may be the one that keeps the probe away from a device.
bool probe_in_doubt(const Configuration& configuration);

// `asked` is the user's text, or empty.
Plan make_plan(Configuration configuration, const std::string& asked, bool job_of_one_node);

}  // namespace ibp
