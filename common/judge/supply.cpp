// Adapters and ports that are not there at all.

#include <tuple>

#include "judge/rules.h"

namespace ibp {
namespace {

Finding driver_missing(const std::vector<BareCard>& group) {
    Strings addresses;
    for (const BareCard& card : group) addresses.push_back(card.address);
    const BareCard& card = group[0];
    return {
        Code::driver_missing, join(addresses, ","),
        "there is an adapter at PCI address " + in_words(addresses) + ", but no RDMA device for it",
        by_administrator("load the driver; if it is loaded, look for its error in `dmesg`",
                         {"modprobe " + shell_word(card.module)}),
        card.bound_driver.empty()
            ? "no driver is bound to it"
            : card.bound_driver + " is bound to it, but " + card.module + " is not"};
}

// Tells whether they explain a want of ports.
bool judge_bare_cards(const Evidence& evidence, bool short_of_ports, Findings& findings) {
    const auto fault_of = [](const BareCard& card) {
        return std::make_tuple(card.fabric, card.module, card.bound_driver);
    };
    bool explained = false;
    for (const auto& group : group_by(evidence.survey.bare_cards, fault_of)) {
        const bool wanted = short_of_ports && group[0].fabric != evidence.census.ethernet_counts;
        // A bare Ethernet card is an ordinary NIC, or half of a bond, unless ports are wanting.
        if (!wanted && !group[0].fabric) continue;
        findings.push_back(
            with_ethernet_hint(evidence, note_unless(wanted, driver_missing(group))));
        explained = explained || wanted;
    }
    return explained;
}

Finding no_adapter(const Evidence& evidence) {
    if (!evidence.census.ports.empty()) {
        const std::string kind = evidence.census.ethernet_counts ? "Ethernet" : "InfiniBand";
        return {Code::no_adapter, "node",
                "this node has no " + kind + " port, which is what link_layer asks for",
                by_administrator("correct link_layer for this node, or fit an adapter")};
    }
    const std::string seen =
        evidence.survey.adapters.empty()
            ? "/sys/class/infiniband is empty"
            : "the devices in /sys/class/infiniband are ignored, or have no port";
    return {Code::no_adapter, "node", "this node has no RDMA adapter: " + seen,
            by_administrator("check `lspci` for the adapter; if the node is meant to have none, "
                             "set min_ports=0 for it")};
}

}  // namespace

// Where the fabric is at fault but Ethernet is up, the site may simply not use the fabric.
Finding with_ethernet_hint(const Evidence& evidence, Finding finding) {
    const auto idle = [](const PortView& view) {
        return !view.counts && view.port->ethernet() && view.port->active();
    };
    if (finding.severity == Severity::failure && any(evidence.census.ports, idle)) {
        finding.remedy.text = "if jobs here run over Ethernet, set link_layer=ethernet; if not, " +
                              finding.remedy.text;
    }
    return finding;
}

void judge_supply(const Evidence& evidence, Findings& findings) {
    const Census& census = evidence.census;
    // A probe that did not get to read everything proves nothing absent.
    if (census.unread > 0 ||
        !(evidence.survey.finished || evidence.survey.action == trying_adapters)) {
        return;
    }

    Strings absent;
    for (const PortName& wanted : census.named) {
        if (!any(census.ports, [&](const PortView& view) { return view.is(wanted); })) {
            absent.push_back(wanted.text());
        }
    }
    std::size_t present = 0;
    std::size_t linked = 0;
    for (const PortView& view : census.ports) {
        present += view.counts ? 1 : 0;
        linked += view.counts && view.port->state != "DOWN" ? 1 : 0;
    }
    if (judge_bare_cards(evidence, linked < census.needed || !absent.empty(), findings)) return;

    // What is left is a shortfall that would remain if every other finding were mended.
    if (present == 0 && (census.needed > 0 || !absent.empty())) {
        findings.push_back(no_adapter(evidence));
    } else if (!absent.empty()) {
        findings.push_back(
            {Code::too_few_ports, join(absent, ","),
             "this node has no " + in_words(absent) + ", which the setting ports names",
             by_administrator("compare the setting with `ib-preflight config --suggest`, and check "
                              "`lspci` for a lost adapter")});
    } else if (present < census.needed) {
        findings.push_back(
            {Code::too_few_ports, "node",
             "this node has " + counted(present, "port") + " for jobs; min_ports is " +
                 std::to_string(census.needed),
             by_administrator(
                 "check `lspci` for a lost adapter, or correct min_ports for this node")});
    }
}

}  // namespace ibp
