// Whether the node has the ports that jobs need.

#include <functional>
#include <tuple>

#include "judge/rules.h"

namespace ibp {
namespace {

using Ports = std::vector<PortView>;

// A port that is down is not blamed for what a broken device next to it does.
bool active(const PortView& view) { return view.port->active(); }

template <class Predicate>
Ports ports_where(const Census& census, Predicate predicate) {
    Ports ports;
    std::copy_if(census.ports.begin(), census.ports.end(), std::back_inserter(ports), predicate);
    return ports;
}

// Where the fabric is at fault but Ethernet is up, the site may simply not use the fabric.
Finding with_ethernet_hint(const Case& node, Finding finding) {
    const auto idle = [](const PortView& view) {
        return !view.counts && view.port->ethernet() && active(view);
    };
    if (finding.severity == Severity::failure && any(node.census.ports, idle)) {
        finding.remedy.text = "if jobs here run over Ethernet, set link_layer=ethernet; if not, " +
                              finding.remedy.text;
    }
    return finding;
}

Finding explain_inactive(const Ports& group) {
    const Port& port = *group[0].port;
    const Strings names = names_of(group);
    const std::string state = port.state.empty() ? "in a state that cannot be read" : port.state;
    Finding finding{Code::port_down, join(names, ","),
                    in_words(names) + (group.size() == 1 ? " is " : " are ") + state +
                        (port.physical.empty() ? "" : " (" + port.physical + ")") + ", not ACTIVE",
                    by_administrator("check the cable and the switch port")};
    if (port.ethernet()) {
        finding.remedy = by_administrator(
            "bring the network interface up; if it is up, check the cable and the switch port");
        for (const PortView& view : group) {
            if (!view.port->netdev.empty())
                finding.remedy.commands.push_back("ip link set dev " +
                                                  shell_word(view.port->netdev) + " up");
        }
    } else if (one_of(port.state, {"INIT", "ARMED"})) {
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

void judge_inactive(const Case& node, Findings& findings) {
    const auto needed = [&](const PortView& view) { return node.census.is_needed(view, active); };
    const auto fault_of = [&](const PortView& view) {
        return std::make_tuple(needed(view), view.port->state, view.port->physical,
                               view.port->ethernet());
    };
    for (const Ports& group : group_by(ports_where(node.census, std::not_fn(active)), fault_of)) {
        findings.push_back(
            with_ethernet_hint(node, note_unless(needed(group[0]), explain_inactive(group))));
    }
}

void judge_rates(const Case& node, Findings& findings) {
    const std::int64_t least = node.settings.min_rate.value_or(0);
    const Ports slow = ports_where(node.census, [&](const PortView& view) {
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

// Tells how many cards could make up for missing ports.
std::size_t judge_bare_cards(const Case& node, bool short_of_ports, Findings& findings) {
    std::vector<BareCard> cards;
    for (const BareCard& card : node.survey.bare_cards) {
        // A bare Ethernet card is an ordinary NIC, or half of a bond, unless ports are wanting.
        if (card.fabric || (short_of_ports && node.census.ethernet_counts)) cards.push_back(card);
    }
    std::size_t count = 0;
    const auto fault_of = [](const BareCard& card) {
        return std::make_tuple(card.fabric, card.module, card.bound_driver);
    };
    for (const auto& group : group_by(cards, fault_of)) {
        Strings addresses;
        for (const BareCard& card : group) addresses.push_back(card.address);
        const BareCard& card = group[0];
        const bool wanted = short_of_ports && card.fabric != node.census.ethernet_counts;
        count += wanted ? group.size() : 0;
        findings.push_back(with_ethernet_hint(
            node,
            note_unless(
                wanted,
                {Code::driver_missing, join(addresses, ","),
                 "there is an adapter at PCI address " + in_words(addresses) +
                     ", but no RDMA device for it",
                 by_administrator("load the driver; if it is loaded, look for its error in `dmesg`",
                                  {"modprobe " + shell_word(card.module)}),
                 card.bound_driver.empty()
                     ? "no driver is bound to it"
                     : card.bound_driver + " is bound to it, but " + card.module + " is not"})));
    }
    return count;
}

Finding no_adapter(const Case& node) {
    const bool none = node.census.ports.empty();
    const std::string kind = node.census.ethernet_counts ? "Ethernet" : "InfiniBand";
    if (!none) {
        return {Code::no_adapter, "node",
                "this node has no " + kind + " port, which is what link_layer asks for",
                by_administrator("correct link_layer for this node, or fit an adapter")};
    }
    const bool passed_over = !node.survey.adapters.empty();
    return {Code::no_adapter, "node",
            passed_over ? "this node has no RDMA adapter, other than devices that are ignored"
                        : "this node has no RDMA adapter: /sys/class/infiniband is empty",
            by_administrator("check `lspci` for the adapter; if the node is meant to have none, "
                             "set min_ports=0 for it")};
}

void judge_supply(const Case& node, Findings& findings) {
    const Census& census = node.census;
    Strings absent;
    for (const PortName& wanted : census.named) {
        const auto unread = [&](const Adapter& adapter) {
            return lower(adapter.name) == wanted.device && adapter.ports.empty() &&
                   !adapter.skipped && adapter.trial.state != Trial::State::passed;
        };
        if (!any(census.ports, [&](const PortView& view) { return view.is(wanted); }) &&
            !any(node.survey.adapters, unread)) {
            absent.push_back(wanted.text());
        }
    }
    const Ports present = ports_where(census, [](const PortView& view) { return view.counts; });
    const auto up = static_cast<std::size_t>(std::count_if(present.begin(), present.end(), active));
    const std::size_t bare =
        judge_bare_cards(node, up + census.unread < census.needed || !absent.empty(), findings);

    // What is left is a shortfall that would remain if every other finding were mended.
    const std::size_t supply = present.size() + census.unread + bare;
    if (supply == 0 && (census.needed > 0 || !absent.empty())) {
        findings.push_back(no_adapter(node));
    } else if (absent.size() > bare) {
        findings.push_back(
            {Code::too_few_ports, join(absent, ","),
             "this node has no " + in_words(absent) + ", which the setting ports names",
             by_administrator("compare the setting with `ib-preflight config --suggest`, and check "
                              "`lspci` for a lost adapter")});
    } else if (supply < census.needed) {
        findings.push_back(
            {Code::too_few_ports, "node",
             "this node has " + counted(supply, "port") + " for jobs; min_ports is " +
                 std::to_string(census.needed),
             by_administrator(
                 "check `lspci` for a lost adapter, or correct min_ports for this node")});
    }
}

void judge_addresses(const Case& node, Findings& findings) {
    const auto addressed = [](const PortView& view) {
        return view.usable() && !view.port->lacks_address;
    };
    const auto needed = [&](const PortView& view) {
        return node.census.is_needed(view, addressed);
    };
    const Ports bare = ports_where(node.census, [](const PortView& view) {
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

void judge_ports(const Case& node, Findings& findings) {
    // A probe that died before it had listed everything proves nothing absent.
    if (node.survey.finished || node.survey.action == trying_adapters) judge_supply(node, findings);
    judge_inactive(node, findings);
    judge_rates(node, findings);
    judge_addresses(node, findings);
}

}  // namespace ibp
