// Ports that are down, slow or without an address.

#include <functional>
#include <tuple>

#include "judge/rules.h"

namespace ibp {
namespace {

using Ports = std::vector<PortView>;

bool active(const PortView& view) { return view.port->active(); }

bool awaits_subnet_manager(const Port& port) {
    return !port.ethernet() && one_of(port.state, {"INIT", "ARMED"});
}

template <class Predicate>
Ports ports_where(const Census& census, Predicate predicate) {
    Ports ports;
    std::copy_if(census.ports.begin(), census.ports.end(), std::back_inserter(ports), predicate);
    return ports;
}

Finding explain_inactive(const Ports& group) {
    const Port& port = *group[0].port;
    const Strings names = names_of(group);
    const std::string state = port.state.empty() ? "in a state that cannot be read" : port.state;
    Finding finding{Code::port_down, join(names, ","),
                    in_words(names) + (group.size() == 1 ? " is " : " are ") + state +
                        (port.physical.empty() ? "" : " (" + port.physical + ")") + ", not ACTIVE",
                    by_administrator("check the cable and the switch port")};
    if (port.state.empty()) {
        finding.severity = Severity::unknown;
        finding.remedy = by_administrator("look for the driver's own message in `dmesg`");
    } else if (port.ethernet()) {
        finding.remedy = by_administrator(
            "bring the network interface up; if it is up, check the cable and the switch port");
        for (const PortView& view : group) {
            if (!view.port->netdev.empty()) {
                finding.remedy.commands.push_back("ip link set dev " +
                                                  shell_word(view.port->netdev) + " up");
            }
        }
    } else if (awaits_subnet_manager(port)) {
        finding = {Code::no_subnet_manager, finding.subject, finding.message,
                   by_administrator(
                       "start or repair the fabric's subnet manager (opensm, or the switch's own)"),
                   "the link is up, but no subnet manager has brought it into the fabric"};
    } else if (port.physical == "Disabled") {
        finding.remedy = by_administrator(
            "the port was switched off; enable it with ibportstate, or reload the driver");
    }
    return finding;
}

// A spare port is not blamed for a broken device beside it, nor for a subnet manager that is away.
// But devices that are hidden from the job do not excuse the one that it was given.
bool is_missed(const PortView& view, const Census& census) {
    const bool down = !awaits_subnet_manager(*view.port) && !view.port->state.empty();
    const bool given = !view.adapter->node.path.empty();
    return census.is_needed(view, [&](const PortView& other) {
        if (given && hidden(*other.adapter)) return false;
        return active(other) ||
               (down && (awaits_subnet_manager(*other.port) || other.port->state.empty()));
    });
}

void judge_inactive(const Evidence& evidence, Findings& findings) {
    const auto needed = [&](const PortView& view) { return is_missed(view, evidence.census); };
    const auto fault_of = [&](const PortView& view) {
        return std::make_tuple(needed(view), view.port->state, view.port->physical,
                               view.port->ethernet());
    };
    for (const Ports& group :
         group_by(ports_where(evidence.census, std::not_fn(active)), fault_of)) {
        findings.push_back(
            with_ethernet_hint(evidence, note_unless(needed(group[0]), explain_inactive(group))));
    }
}

void judge_rates(const Evidence& evidence, Findings& findings) {
    const std::int64_t least = evidence.settings.min_rate.value_or(0);
    const Ports slow = ports_where(evidence.census, [&](const PortView& view) {
        return view.counts && view.usable() && view.port->rate > 0 && view.port->rate < least;
    });
    for (const Ports& group :
         group_by(slow, [](const PortView& view) { return view.port->rate; })) {
        const Strings names = names_of(group);
        findings.push_back(
            {Code::rate_low, join(names, ","),
             in_words(names) + (group.size() == 1 ? " runs at " : " run at ") +
                 thousandths(group[0].port->rate) + " Gb/s; min_rate is " + thousandths(least),
             by_administrator(
                 "reseat or replace the cable, and check the speed and width of the switch port")});
    }
}

void judge_addresses(const Evidence& evidence, Findings& findings) {
    const auto addressed = [](const PortView& view) {
        return view.usable() && !view.port->lacks_address;
    };
    const auto needed = [&](const PortView& view) {
        return evidence.census.is_needed(view, addressed);
    };
    const Ports bare = ports_where(evidence.census, [](const PortView& view) {
        return view.usable() && view.port->lacks_address;
    });
    for (const Ports& group : group_by(bare, needed)) {
        Strings interfaces;
        for (const PortView& view : group) {
            if (!view.port->netdev.empty()) interfaces.push_back(view.port->netdev);
        }
        const Strings names = names_of(group);
        findings.push_back(note_unless(
            needed(group[0]),
            {Code::roce_no_address, join(names, ","),
             "there is no IP address on " + in_words(names) +
                 ", and RoCE needs one to reach other nodes",
             by_administrator(
                 "give " + (interfaces.empty() ? "the network interface" : in_words(interfaces)) +
                 " an IP address")}));
    }
}

}  // namespace

void judge_ports(const Evidence& evidence, Findings& findings) {
    judge_inactive(evidence, findings);
    judge_rates(evidence, findings);
    judge_addresses(evidence, findings);
}

}  // namespace ibp
