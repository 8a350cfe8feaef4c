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
    remove_where(survey.bare_cards, [&](const BareCard& card) {
        return (card.kind == BareCard::Kind::onboard && none_expected) ||
               is_named_by(settings.ignore_devices, "", card.address);
    });
    return survey;
}

// Many ordinary NICs have an RDMA device that nobody has set up.
bool is_unused_nic(const PortView& view, const Host& host) {
    return !view.fabric() &&
           ((!view.active() && view.sign_of_use().empty()) || !host.library_error.empty() ||
            view.adapter->trial.step == Step::provider);
}

bool is_of_the_kind(const Port& port, const Census& census) {
    // An active port whose link layer is not known shows no LID, as InfiniBand would.
    if (port.link_layer.empty()) return census.ethernet_counts || !port.active();
    return port.ethernet() ? census.ethernet_counts : census.fabric_counts;
}

bool is_front_end(const Port& port, const IpNetwork& network) {
    return any(port.gids, [&](const RoceGid& gid) {
        return (!gid.interface.empty() && gid.interface == network.default_interface) ||
               contains(network.own_addresses, gid.address);
    });
}

// A live management or storage NIC must not hide a dead fabric. So beside a fabric, RoCE ports are
// taken for rails only if they are fast and at least twice as many.
bool has_roce_rails(const Census& census, const PortViews& fabric) {
    const PortViews rails = census.where([](const PortView& view) {
        return view.ethernet() && !view.front_end &&
               (view.active() ? view.port->address_gid >= 0 : !view.sign_of_use().empty());
    });
    std::int64_t fast = 100'000;
    std::size_t rivals = 0;
    for (const PortView& view : fabric) {
        if (view.active()) fast = std::max(fast, view.port->rate);
        // A rail's card may have a second port, which was left in InfiniBand mode.
        const auto shares_card = [&](const PortView& rail) {
            return on_one_card(*rail.adapter, *view.adapter);
        };
        if (view.active() || !any(rails, shares_card)) ++rivals;
    }
    return rails.size() >= 2 * std::max<std::size_t>(rivals, 1) &&
           any(rails, [&](const PortView& view) { return view.port->rate >= fast; });
}

void choose_kinds(const Settings& settings, bool bare_fabric, Census& census) {
    const PortViews fabric = census.where(&PortView::fabric);
    const bool automatic = settings.link_layer == LinkChoice::automatic;
    census.ethernet_counts =
        automatic ? !bare_fabric && fabric.empty() : settings.link_layer == LinkChoice::ethernet;
    census.fabric_counts = !census.ethernet_counts;
    if (!automatic || bare_fabric || fabric.empty() || !has_roce_rails(census, fabric)) return;

    const bool active = any(fabric, &PortView::active);
    const bool cabled = any(fabric, [](const PortView& view) {
        return view.port->state != "DOWN" || !view.sign_of_use().empty();
    });
    // A min_ports that the fabric could meet is about the fabric, and any other about the rails.
    census.ethernet_counts = settings.min_ports ? census.needed > fabric.size() : active || !cabled;
    census.fabric_counts = !census.ethernet_counts || (active && !settings.min_ports);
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

bool on_one_card(const Adapter& a, const Adapter& b) {
    return &a == &b ||
           (!a.pci_address.empty() && split(a.pci_address, '.')[0] == split(b.pci_address, '.')[0]);
}

bool library_selects(Library library, const JobSettings& variables, const PortView& view) {
    const bool nccl = library == Library::nccl;
    // NCCL reaches EFA through a plugin, which does not read its list.
    if (nccl && view.port->link_layer == "Unknown") return true;
    const Selection list = nccl ? nccl_devices(variables.value("NCCL_IB_HCA"))
                                : ucx_devices(variables.value("UCX_NET_DEVICES"));
    return list.picks(view.adapter->name, view.port->number);
}

bool job_selects(const JobSettings& variables, const PortView& view) {
    const bool nccl = !variables.value("NCCL_IB_HCA").empty() && view.port->link_layer != "Unknown";
    const bool ucx = !variables.value("UCX_NET_DEVICES").empty();
    return (!nccl && !ucx) || (nccl && library_selects(Library::nccl, variables, view)) ||
           (ucx && library_selects(Library::ucx, variables, view));
}

bool PortView::is(const PortName& wanted) const {
    return lower(adapter->name) == wanted.device &&
           (wanted.number == 0 || wanted.number == port->number);
}

bool PortView::is_among(const std::vector<PortName>& names) const {
    return any(names, [&](const PortName& wanted) { return is(wanted); });
}

Census::Census(const Survey& found, const Settings& settings)
    : survey(std::make_shared<Survey>(without_the_ignored(found, settings))),
      named(settings.ports),
      needed(static_cast<std::size_t>(settings.min_ports.value_or(1))) {
    for (const Adapter& adapter : survey->adapters) {
        if (adapter.skipped != Adapter::Skipped::no) continue;
        if (adapter.ports.empty() && adapter.trial.state != Trial::State::passed) ++unread;
        for (const Port& port : adapter.ports) {
            (port.lacks_gid_table ? without_gids : ports)
                .push_back({&adapter, &port, false, is_front_end(port, survey->network)});
        }
    }

    const auto is_fabric = [](const BareCard& card) { return card.kind == BareCard::Kind::fabric; };
    const bool bare_fabric = any(survey->bare_cards, is_fabric);
    choose_kinds(settings, bare_fabric, *this);

    has_rdma = unread > 0 || (bare_fabric && fabric_counts);
    for (PortView& view : ports) {
        view.counts = is_of_the_kind(*view.port, *this) || view.is_among(named);
        has_rdma = has_rdma || (view.counts && !is_unused_nic(view, survey->host));
    }
    expects_rdma = has_rdma || any(ports, &PortView::counts_and_is_active) ||
                   settings.expects_rdma() || survey->had_rdma ||
                   any(survey->bare_cards,
                       [](const BareCard& card) { return card.kind != BareCard::Kind::onboard; });
}

Shortfall Census::shortfall(const PortTest& works) const {
    const PortViews working =
        where([&](const PortView& view) { return view.counts && works(view); });
    Shortfall shortfall{filtered(named, [&](const PortName& wanted) {
        return !any(working, [&](const PortView& view) { return view.is(wanted); });
    })};
    // An adapter that was not read may have any number of working ports.
    shortfall.too_few = unread == 0 && working.size() + shortfall.named.size() < needed;
    return shortfall;
}

bool Census::counts(const Adapter& adapter) const {
    return adapter.ports.empty() || any(ports, [&](const PortView& view) {
               return view.adapter == &adapter && view.counts_and_is_active();
           });
}

std::string in_words(Strings names, const std::string& separator, std::size_t most) {
    if (names.size() <= most) return join(names, separator);
    const std::size_t rest = names.size() - most;
    names.resize(most);
    return join(names, separator) + " and " + std::to_string(rest) + " more";
}

}  // namespace ibp
