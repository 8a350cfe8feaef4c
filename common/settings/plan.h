#pragma once

#include <string>

#include "model/finding.h"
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
    bool may_refuse() const { return raises() && !held_back_by_typo(); }
    WholeJob whole_job() const {
        if (!checks || held_back_by_typo()) return WholeJob::no;
        return mode == Mode::fabric ? WholeJob::fabric : settings().whole_job;
    }
};

// Whether a word that was not obeyed may be the one that keeps the probe away from a device.
bool probe_in_doubt(const Configuration& configuration);

// `asked` is the user's text, or empty.
Plan make_plan(Configuration configuration, const std::string& asked, bool job_of_one_node);

// Applies the settings `ignore` and `fail`, and puts the worst first.
void apply_site_choices(Findings& findings, const Settings& settings);

// These two findings need no facts, so a launch has them even where nothing was judged.
void add_invalid_settings(Findings& findings, const Configuration& configuration);
// `cause` is how the probe ended; without one, it ran out of time.
Finding unfinished_probe(const Subject& subject, const std::string& doing, const std::string& cause,
                         Milliseconds time_allowed);

}  // namespace ibp
