// Ports that are down, slow or without an address.

#include <tuple>

#include "judge/rules.h"

namespace ibp {
namespace {

// Worst first. An unsettled port may well be sound: its state is unknown, or it waits for a subnet
// manager.
enum class Condition { down, unsettled, active };

bool awaits_subnet_manager(const PortView& view) {
    return !view.ethernet() && one_of(view.port->state, {"INIT", "ARMED"});
}

Condition condition_of(const PortView& view) {
    if (view.active()) return Condition::active;
    const bool unsettled = view.port->state.empty() || awaits_subnet_manager(view);
    return unsettled ? Condition::unsettled : Condition::down;
}

bool was_given_to_the_job(const Adapter& adapter) {
    return !adapter.node.path.empty() && !hidden(adapter);
}

// An inactive port is a spare while enough ports are in a better condition, whatever their devices
// did in the probe. But hidden devices cannot stand in for one that the job was given.
bool is_needed(const PortView& view, const Census& census) {
    const Condition condition = condition_of(view);
    const bool given = was_given_to_the_job(*view.adapter);
    const auto stands_in = [&](const PortView& other) {
        return condition_of(other) > condition && !(given && hidden(*other.adapter));
    };
    return census.shortfall(stands_in).needs(view);
}

// Where the settings do not say how many ports a node has, the node itself must show which of them
// are rails. A note for any other.
Severity as_dead_rail(const PortView& view, const Evidence& evidence) {
    const Adapter& adapter = *view.adapter;
    const bool live = evidence.facts.limits.has_value();
    if (evidence.settings.min_ports || !evidence.settings.ports.empty() || !view.counts ||
        condition_of(view) != Condition::down || (live && !was_given_to_the_job(adapter)) ||
        !job_selects(settings_of_job(evidence.facts), view)) {
        return Severity::note;
    }
    const PortViews active = evidence.census.where(&PortView::counts_and_is_active);
    const std::string& board = adapter.hardware.board_id;
    const auto has_board = [&](const std::string& id) {
        return any(active,
                   [&](const PortView& other) { return other.adapter->hardware.board_id == id; });
    };
    if (!board.empty() && !has_board(board) && !has_board("")) return Severity::note;
    if (!view.sign_of_use().empty()) return Severity::failure;
    const bool card_works =
        any(active, [&](const PortView& other) { return on_one_card(adapter, *other.adapter); });
    return !board.empty() && has_board(board) && !card_works ? Severity::warning : Severity::note;
}

// A RoCE function needs none, and often has none.
bool lacks_guid(const PortView& view) { return view.fabric() && view.adapter->hardware.lacks_guid; }

Strings interfaces_of(const PortViews& ports) {
    return without_empty(mapped(ports, [](const PortView& view) { return view.port->netdev; }));
}

Finding explain_inactive(const PortViews& group) {
    const Port& port = *group[0].port;
    const std::string state = port.state.empty() ? "in a state that cannot be read" : port.state;
    Finding finding{Code::port_down, subject_of(group),
                    ports_in_words(group) + (group.size() == 1 ? " is " : " are ") + state +
                        (port.physical.empty() ? "" : " (" + port.physical + ")") + ", not ACTIVE",
                    by_administrator("check the cable and the switch port")};
    if (port.state.empty()) {
        finding.severity = Severity::unknown;
        finding.remedy = by_administrator("look for the driver's own message in `dmesg`");
    } else if (port.ethernet()) {
        finding.remedy = by_administrator(
            "bring the network interface up; if it is up, check the cable and the switch port",
            mapped(interfaces_of(group), command_to_bring_up));
    } else if (lacks_guid(group[0])) {
        finding.cause = "its GUID is zero, as a virtual function's is until one is assigned";
        finding.remedy = by_administrator(
            "on the host, give the virtual function a node_guid and a port_guid with `ip link set "
            "INTERFACE vf N`, then unbind its driver and bind it again");
    } else if (awaits_subnet_manager(group[0])) {
        finding = {Code::no_subnet_manager, finding.subject, finding.message,
                   by_administrator(
                       "start or repair the fabric's subnet manager (opensm, or the switch's own)"),
                   "the link is up, but no subnet manager has brought it into the fabric"};
    } else if (port.physical == "LinkUp") {
        finding.cause =
            "the physical link is up, as it is under a virtual function that is held down";
        finding.remedy = by_administrator(
            "on the host, let the virtual function follow its port, with `ip link set INTERFACE vf "
            "N state auto`, and see that the subnet manager has virtualization enabled");
    } else if (port.physical == "Disabled") {
        finding.remedy = by_administrator(
            "see that a cable is plugged in, since mlx5 also shows Disabled without one; if it is, "
            "the port was switched off, so enable it with ibportstate or reload the driver");
    }
    return finding;
}

}  // namespace

void judge_inactive(const Evidence& evidence, Findings& findings) {
    struct Inactive : PortView {
        bool needed;
        Severity as_rail;
        std::string why_a_rail = {};
    };
    const Census& census = evidence.census;
    std::vector<Inactive> inactive;
    for (const PortView& view : census.ports) {
        if (view.active()) continue;
        const bool needed = is_needed(view, census);
        Inactive port{view, needed, needed ? Severity::note : as_dead_rail(view, evidence)};
        if (port.as_rail == Severity::failure) {
            port.why_a_rail = "it was meant to work, since " + view.sign_of_use();
        } else if (port.as_rail == Severity::warning) {
            port.why_a_rail = "its card has no active port, though cards of the same kind have";
        }
        inactive.push_back(port);
    }
    const auto fault_of = [](const Inactive& view) {
        return std::make_tuple(view.needed, view.why_a_rail, view.port->state, view.port->physical,
                               view.ethernet(), lacks_guid(view));
    };
    for (const auto& group : group_by(inactive, fault_of)) {
        Finding finding = explain_inactive({group.begin(), group.end()});
        if (!group[0].needed) finding.severity = group[0].as_rail;
        if (!group[0].why_a_rail.empty()) {
            finding.cause += (finding.cause.empty() ? "" : "; ") + group[0].why_a_rail;
            finding.remedy.text += "; if jobs do not need it, set min_ports or ports for this node";
        }
        findings.push_back(with_ethernet_hint(evidence, finding));
    }
}

void judge_rates(const Evidence& evidence, Findings& findings) {
    const std::int64_t least = evidence.settings.min_rate.value_or(0);
    const PortViews slow = evidence.census.where([&](const PortView& view) {
        return view.counts && view.in_reach() && view.port->rate > 0 && view.port->rate < least;
    });
    for (const PortViews& group :
         group_by(slow, [](const PortView& view) { return view.port->rate; })) {
        findings.push_back(
            {Code::rate_low, subject_of(group),
             ports_in_words(group) + (group.size() == 1 ? " runs at " : " run at ") +
                 thousandths(group[0].port->rate) + " Gb/s; min_rate is " + thousandths(least),
             by_administrator(
                 "reseat or replace the cable, and check the speed and width of the switch port")});
    }
}

void judge_addresses(const Evidence& evidence, Findings& findings) {
    const Census& census = evidence.census;
    const Shortfall shortfall = census.shortfall(
        [](const PortView& view) { return view.in_reach() && !view.port->lacks_address; });
    const auto needed = [&](const PortView& view) { return shortfall.needs(view); };
    const PortViews bare = census.where(
        [](const PortView& view) { return view.in_reach() && view.port->lacks_address; });
    const PortViews others = advisable(census.where(
        [](const PortView& view) { return view.serves() && !view.port->lacks_address; }));
    for (const PortViews& group : group_by(bare, needed)) {
        const Strings interfaces = interfaces_of(group);
        Remedy remedy = by_administrator(
            "give " + (interfaces.empty() ? "the network interface" : in_words(interfaces)) +
            " an IP address");
        if (!needed(group[0]) && !others.empty()) {
            remedy = by_user(
                "NCCL picks every active port, so name the ones that it should use; "
                "only if this one is meant for jobs, have an administrator " +
                    remedy.text,
                {"export NCCL_IB_HCA=" + shell_word("=" + join(names_of(others), ","))});
        }
        findings.push_back(
            note_unless(needed(group[0]), {Code::roce_no_address, subject_of(group),
                                           "there is no IP address on " + ports_in_words(group) +
                                               ", and RoCE needs one to reach other nodes",
                                           remedy}));
    }
}

}  // namespace ibp
