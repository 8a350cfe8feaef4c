// Links that flap or count errors, by the history that `health` keeps.

#include "judge/rules.h"

namespace ibp {
namespace {

// Rounded up, since it follows "within".
std::string period_in_words(std::int64_t seconds) {
    const auto in_units_of = [&](std::int64_t unit, const char* name) {
        const std::int64_t count = std::max<std::int64_t>((seconds + unit - 1) / unit, 1);
        return counted(count, name);
    };
    if (seconds < 120) return in_units_of(1, "second");
    if (seconds < 2 * one_hour) return in_units_of(60, "minute");
    return seconds < 3 * one_day ? in_units_of(one_hour, "hour") : in_units_of(one_day, "day");
}

Remedy mend_the_link() {
    return by_administrator(
        "reseat or replace the cable, and check the switch port; after the repair, drop the "
        "history",
        {"ib-preflight health --forget"});
}

void judge_flaps(const PortView& view, const Reading& reading, int max_flaps, Findings& findings) {
    const Tally outages = tally_of(reading, outage_counter);
    if (outages.in_window < max_flaps) return;
    findings.push_back({Code::link_flapping, subject_of({view}),
                        view.name() + " went down " + counted(outages.amount, "time") +
                            " within the last " + period_in_words(outages.period) +
                            "; max_flaps is " + std::to_string(max_flaps) + " in 24 hours",
                        mend_the_link()});
}

void judge_errors(const PortView& view, const Reading& reading, Findings& findings) {
    Strings rises;
    for (const CounterEntry& counter : counter_table) {
        const Tally errors = tally_of(reading, counter.name);
        if (!counts_errors(counter, *view.adapter) || errors.in_window <= counter.sound) continue;
        rises.push_back(std::string(counter.name) + " rose by " + std::to_string(errors.amount) +
                        " within the last " + period_in_words(errors.period) +
                        " (a sound link counts at most " + std::to_string(counter.sound) +
                        " an hour)");
    }
    if (rises.empty()) return;
    findings.push_back({Code::link_errors, subject_of({view}),
                        "on " + view.name() + ", " + join(rises, ", and "), mend_the_link()});
}

Strings stuck_counters(const PortView& view) {
    const Reading* reading = reading_of(*view.adapter, *view.port);
    Strings stuck;
    if (reading == nullptr || !view.fabric()) return stuck;
    for (const CounterEntry& counter : counter_table) {
        if (value_or(reading->values, counter.name, -1) != counter.maximum) continue;
        stuck.push_back(counter.name + ("=" + std::to_string(counter.maximum)));
    }
    return stuck;
}

// A node whose only RoCE port is down passes for one without RDMA, and the outage in progress may
// be the very one to name.
bool is_in_use(const PortView& view, const Evidence& evidence) {
    return view.counts && (evidence.census.has_rdma || evidence.settings.expects_rdma() ||
                           (!view.active() && evidence.survey.host.library_error.empty()));
}

void judge_stuck_counters(const Census& census, Findings& findings) {
    const PortViews blind = census.where([](const PortView& view) {
        return view.counts_and_is_active() && !stuck_counters(view).empty();
    });
    for (const PortViews& group : group_by(blind, stuck_counters)) {
        Remedy remedy = by_administrator("reset the counters, with infiniband-diags");
        for (const PortView& view : group) {
            remedy.commands.push_back("perfquery -R -C " + shell_word(view.adapter->name) + " -P " +
                                      std::to_string(view.port->number));
        }
        findings.push_back({Code::link_errors, subject_of(group),
                            "on " + ports_in_words(group) +
                                ", new faults go unseen by counters that are stuck at their "
                                "maximum: " +
                                in_words(stuck_counters(group[0])),
                            remedy, "", Severity::note});
    }
}

}  // namespace

void judge_links(const Evidence& evidence, Findings& findings) {
    const Census& census = evidence.census;
    const Shortfall shortfall = census.shortfall(&PortView::active);
    for (const PortView& view : census.ports) {
        const Reading* reading = reading_of(*view.adapter, *view.port);
        if (reading == nullptr || !is_in_use(view, evidence)) continue;
        Findings of_port;
        judge_flaps(view, *reading, evidence.settings.max_flaps, of_port);
        judge_errors(view, *reading, of_port);
        const bool matters = view.active() || shortfall.needs(view);
        for (const Finding& finding : of_port) findings.push_back(note_unless(matters, finding));
    }
    judge_stuck_counters(census, findings);
}

}  // namespace ibp
