#include "judge/census.h"

#include <cerrno>

#include "judge/variables/selection.h"

namespace ibp {
namespace {

// A capture may have been taken under other settings, so the probe's choice is not relied on.
Survey without_the_ignored(Survey survey, const Settings& settings) {
    for (Adapter& adapter : survey.adapters) {
        if (!is_named_by(settings.ignore_devices, adapter.name, adapter.pci_address)) continue;
        adapter.skipped = Adapter::Skipped::ignored;
        adapter.ports.clear();
        adapter.trial = {};
    }
    // Sites with nodes that have no RDMA ignore no-adapter, and need not learn of another code.
    const bool none_expected = settings.ignores(Code::no_adapter) && !settings.expects_rdma();
    const auto is_ignored = [&](const BareCard& card) {
        return (card.kind == BareCard::Kind::onboard && none_expected) ||
               is_named_by(settings.ignore_devices, "", card.address);
    };
    std::vector<BareCard>& cards = survey.bare_cards;
    cards.erase(std::remove_if(cards.begin(), cards.end(), is_ignored), cards.end());
    return survey;
}

// Many ordinary NICs have an RDMA device that nobody has set up.
bool is_unused_nic(const PortView& view, const Host& host) {
    return !view.port->fabric() &&
           ((!view.active() && view.sign_of_use().empty()) || !host.library_error.empty() ||
            view.adapter->trial.step == Step::provider);
}

bool is_of_the_kind(const Port& port, bool ethernet) {
    // An active port whose link layer is not known shows no LID, as InfiniBand would.
    if (port.link_layer.empty()) return ethernet || !port.active();
    return port.ethernet() == ethernet;
}

}  // namespace

bool hidden(const Adapter& adapter) {
    const Trial& trial = adapter.trial;
    if (trial.state != Trial::State::failed) return false;
    if (trial.step == Step::node) return trial.error == ENOENT || trial.error == EPERM;
    return trial.step == Step::open && !adapter.exhausted_cgroup.empty();
}

bool withheld(const Adapter& adapter) {
    return hidden(adapter) && adapter.trial.step == Step::node && adapter.trial.error == EPERM;
}

std::string PortView::sign_of_use() const {
    const auto found = adapter->signs_of_use.find(std::to_string(port->number));
    return found == adapter->signs_of_use.end() ? "" : found->second;
}

bool job_selects(const JobSettings& variables, const PortView& view) {
    const std::string for_nccl = variables.value("NCCL_IB_HCA");
    const std::string for_ucx = variables.value("UCX_NET_DEVICES");
    // NCCL reaches EFA through a plugin, which does not read its list.
    const bool nccl_chooses = !for_nccl.empty() && view.port->link_layer != "Unknown";
    if (!nccl_chooses && for_ucx.empty()) return true;
    const std::string& device = view.adapter->name;
    return (nccl_chooses && nccl_devices(for_nccl).picks(device, view.port->number)) ||
           (!for_ucx.empty() && ucx_devices(for_ucx).picks(device, view.port->number));
}

bool PortView::is(const PortName& wanted) const {
    return lower(adapter->name) == wanted.device &&
           (wanted.number == 0 || wanted.number == port->number);
}

bool Shortfall::needs(const PortView& view) const {
    return view.counts &&
           (too_few || any(named, [&](const PortName& wanted) { return view.is(wanted); }));
}

Census::Census(const Survey& found, const Settings& settings)
    : survey(std::make_shared<Survey>(without_the_ignored(found, settings))),
      named(settings.ports),
      needed(static_cast<std::size_t>(settings.min_ports.value_or(1))) {
    for (const Adapter& adapter : survey->adapters) {
        if (adapter.skipped != Adapter::Skipped::no) continue;
        if (adapter.ports.empty() && adapter.trial.state != Trial::State::passed) ++unread;
        for (const Port& port : adapter.ports) {
            (port.lacks_gid_table ? without_gids : ports).push_back({&adapter, &port});
        }
    }

    // A live management NIC must not hide a dead fabric.
    const bool bare_fabric = any(survey->bare_cards, [](const BareCard& card) {
        return card.kind == BareCard::Kind::fabric;
    });
    const bool fabric =
        bare_fabric || any(ports, [](const PortView& view) { return view.port->fabric(); });
    ethernet_counts = settings.link_layer == LinkChoice::automatic
                          ? !fabric
                          : settings.link_layer == LinkChoice::ethernet;

    has_rdma = unread > 0 || (bare_fabric && !ethernet_counts);
    for (PortView& view : ports) {
        view.counts = is_of_the_kind(*view.port, ethernet_counts) ||
                      any(named, [&](const PortName& wanted) { return view.is(wanted); });
        has_rdma = has_rdma || (view.counts && !is_unused_nic(view, survey->host));
    }
    expects_rdma = has_rdma ||
                   any(ports, [](const PortView& view) { return view.counts && view.active(); }) ||
                   settings.expects_rdma() || survey->had_rdma ||
                   any(survey->bare_cards,
                       [](const BareCard& card) { return card.kind != BareCard::Kind::onboard; });
}

Shortfall Census::shortfall(const PortTest& works) const {
    const PortViews working =
        where([&](const PortView& view) { return view.counts && works(view); });
    Shortfall shortfall;
    for (const PortName& wanted : named) {
        if (!any(working, [&](const PortView& view) { return view.is(wanted); })) {
            shortfall.named.push_back(wanted);
        }
    }
    // An adapter that was not read may have any number of working ports.
    shortfall.too_few = unread == 0 && working.size() + shortfall.named.size() < needed;
    return shortfall;
}

PortViews Census::where(const PortTest& test) const {
    PortViews chosen;
    std::copy_if(ports.begin(), ports.end(), std::back_inserter(chosen), test);
    return chosen;
}

std::size_t Census::usable() const {
    return where([](const PortView& view) { return view.counts && view.usable(); }).size();
}

bool Census::counts(const Adapter& adapter) const {
    return adapter.ports.empty() || any(ports, [&](const PortView& view) {
               return view.adapter == &adapter && view.counts && view.active();
           });
}

std::string in_words(Strings names) {
    constexpr std::size_t most = 16;
    if (names.size() <= most) return join(names, ", ");
    const std::size_t rest = names.size() - most;
    names.resize(most);
    return join(names, ", ") + " and " + std::to_string(rest) + " more";
}

Strings names_of(const PortViews& ports) {
    Strings names;
    for (const PortView& view : ports) names.push_back(view.name());
    return names;
}

Strings names_of(const std::vector<const Adapter*>& adapters) {
    Strings names;
    for (const Adapter* adapter : adapters) names.push_back(adapter->name);
    return names;
}

}  // namespace ibp
