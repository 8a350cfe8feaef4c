// Adapters and ports that are not there at all.

#include <tuple>

#include "judge/rules.h"

namespace ibp {
namespace {

using Kind = BareCard::Kind;

Finding driver_missing(const std::vector<BareCard>& group) {
    const Strings addresses = mapped(group, &BareCard::address);
    const BareCard& card = group[0];
    std::string advice = "load the driver; if it is loaded, look for its error in `dmesg`";
    if (card.kind == Kind::onboard) {
        advice = "if jobs use this card, " + advice +
                 "; if they use another, look for that one in `lspci`; if the node is meant to "
                 "have no RDMA, set min_ports=0 for it";
    }
    return {
        Code::driver_missing,
        {Subject::cards, addresses},
        "there is an adapter at PCI address " + in_words(addresses) + ", but no RDMA device for it",
        by_administrator(advice, {"modprobe " + shell_word(card.module)}),
        card.bound_driver.empty()
            ? "no driver is bound to it"
            : card.bound_driver + " is bound to it, but " + card.module + " is not"};
}

// Whether jobs would use this card, if it had its driver.
bool would_count(const BareCard& card, const Evidence& evidence) {
    const Census& census = evidence.census;
    if (!(card.kind == Kind::fabric ? census.fabric_counts : census.ethernet_counts)) return false;
    if (card.kind != Kind::onboard) return true;
    // Beside cards of another make, it is the management NIC.
    const auto is_alike = [&](const PortView& view) {
        return view.counts && view.adapter->hardware.driver == card.bound_driver;
    };
    const auto is_likelier = [](const BareCard& other) { return other.kind == Kind::ethernet; };
    return any(census.ports, is_alike) ||
           (!any(census.ports, &PortView::counts) && !any(evidence.survey.bare_cards, is_likelier));
}

// Tells whether they explain a want of ports.
bool judge_bare_cards(const Evidence& evidence, bool short_of_ports, Findings& findings) {
    const auto fault_of = [](auto& card) {
        return std::tuple(card.kind, card.module, card.bound_driver);
    };
    bool explained = false;
    for (const auto& group : group_by(evidence.survey.bare_cards, fault_of)) {
        const bool wanted = short_of_ports && would_count(group[0], evidence);
        // A bare Ethernet card is an ordinary NIC, or half of a bond, unless ports are wanting.
        if (!wanted && group[0].kind != Kind::fabric) continue;
        findings.push_back(
            with_ethernet_hint(evidence, note_unless(wanted, driver_missing(group))));
        explained = explained || wanted;
    }
    return explained;
}

std::string skipped_as(Adapter::Skipped reason, const Survey& survey) {
    Strings names;
    for (const Adapter& adapter : survey.adapters) {
        if (adapter.skipped == reason) names.push_back(adapter.name);
    }
    return in_words(names);
}

// What the node has that looks like a port for jobs, and is none.
std::string lookalikes(const Evidence& evidence) {
    Strings parts;
    const auto add = [&](const std::string& why, const std::string& names) {
        if (!names.empty()) parts.push_back(why + names);
    };
    add("there is no GID table on ", ports_in_words(evidence.census.without_gids));
    add("ignore_devices names ", skipped_as(Adapter::Skipped::ignored, evidence.survey));
    add("NVSwitch management ports do not count: ",
        skipped_as(Adapter::Skipped::nvswitch, evidence.survey));
    add("Cisco's usNIC works without verbs, so this check cannot try ",
        skipped_as(Adapter::Skipped::usnic, evidence.survey));
    return join(parts, "; ");
}

Finding no_adapter(const Evidence& evidence) {
    const Census& census = evidence.census;
    Finding finding{Code::no_adapter, about_node(),
                    "this node has no RDMA adapter that jobs can use",
                    by_administrator("check `lspci` for the adapter"), lookalikes(evidence)};
    if (!census.ports.empty()) {
        const std::string kind = census.ethernet_counts ? "Ethernet" : "InfiniBand";
        finding.message = "this node has no " + kind + " port, which is what link_layer asks for";
        finding.remedy.text = "correct link_layer for this node, or fit an adapter";
        return finding;
    }
    if (evidence.survey.adapters.empty()) {
        finding.message = "this node has no RDMA adapter: /sys/class/infiniband is empty";
    } else if (!census.without_gids.empty()) {
        finding.remedy.text = "switch RoCE on (on mlx5 it is enable_roce in `devlink dev param`)";
    } else if (!skipped_as(Adapter::Skipped::usnic, evidence.survey).empty()) {
        finding.remedy.text = "if jobs here use usNIC, set min_ports=0 for this node";
        return finding;
    } else if (!skipped_as(Adapter::Skipped::ignored, evidence.survey).empty()) {
        finding.remedy.text = "correct ignore_devices, or check `lspci` for a lost adapter";
    }
    finding.remedy.text += "; if the node is meant to have none, set min_ports=0 for it";
    return finding;
}

}  // namespace

// Where no fabric port is up but Ethernet is, the site may simply not use the fabric.
Finding with_ethernet_hint(const Evidence& evidence, Finding finding) {
    const PortViews active = evidence.census.where(&PortView::active);
    const auto is_spare = [](const PortView& view) { return !view.counts && view.ethernet(); };
    const bool only_ethernet_is_up =
        !active.empty() && count_where(active, is_spare) == active.size();
    if (finding.severity == Severity::failure && only_ethernet_is_up &&
        evidence.settings.link_layer == LinkChoice::automatic && evidence.census.named.empty()) {
        finding.remedy.text = "if jobs here run over Ethernet, set link_layer=ethernet; if not, " +
                              finding.remedy.text;
    }
    return finding;
}

void judge_supply(const Evidence& evidence, Findings& findings) {
    const Census& census = evidence.census;
    // A probe that did not get to read everything proves nothing absent.
    if (census.unread > 0 || evidence.survey.stage < Stage::adapters) return;

    const Shortfall of_any_kind = census.shortfall([](const PortView&) { return true; });
    const Strings absent = mapped(of_any_kind.named, &PortName::text);
    std::size_t present = 0;
    std::size_t linked = 0;
    for (const PortView& view : census.ports) {
        present += view.counts || view.port->link_layer.empty() ? 1 : 0;
        linked += view.counts && view.port->state != "DOWN" ? 1 : 0;
    }
    // Ignoring a code does not take back the ports that the site asked for.
    const auto is_reason_enough = [&](Code code) {
        return !evidence.settings.ignores(code) || !evidence.settings.expects_rdma();
    };
    const bool by_cards =
        judge_bare_cards(evidence, linked < census.needed || !absent.empty(), findings);
    if (by_cards && is_reason_enough(Code::driver_missing)) return;

    // What is left is a shortfall that would remain if every other finding were mended.
    if (present >= census.needed && absent.empty()) return;
    if (present == 0 && !by_cards && is_reason_enough(Code::no_adapter)) {
        findings.push_back(no_adapter(evidence));
    } else if (!absent.empty()) {
        findings.push_back(
            {Code::too_few_ports, about_ports(absent),
             "this node has no " + in_words(absent) + ", which the setting `ports` requires",
             by_administrator("compare the setting with `ib-preflight config --suggest`, and check "
                              "`lspci` for a lost adapter"),
             lookalikes(evidence)});
    } else {
        findings.push_back(
            {Code::too_few_ports, about_node(),
             "this node has " + counted(present, "port") + " for jobs; min_ports is " +
                 std::to_string(census.needed),
             by_administrator(
                 "check `lspci` for a lost adapter, or correct min_ports for this node"),
             lookalikes(evidence)});
    }
}

}  // namespace ibp
