#include "judge/census.h"

#include <cerrno>

namespace ibp {

bool PortView::is(const PortName& wanted) const {
    return lower(adapter->name) == wanted.device &&
           (wanted.number == 0 || wanted.number == port->number);
}

bool hidden(const Adapter& adapter) {
    const Trial& trial = adapter.trial;
    if (trial.state != Trial::State::failed) return false;
    if (trial.step == Step::node) return trial.error == ENOENT || trial.error == EPERM;
    return trial.step == Step::open && trial.error == EAGAIN;
}

Census::Census(const Survey& survey, const Settings& settings)
    : named(settings.ports), needed(static_cast<std::size_t>(settings.min_ports.value_or(1))) {
    for (const Adapter& adapter : survey.adapters) {
        if (adapter.skipped) continue;
        if (adapter.ports.empty() && adapter.trial.state != Trial::State::passed) ++unread;
        for (const Port& port : adapter.ports) ports.push_back({&adapter, &port});
    }

    // A live management NIC must not hide a dead fabric.
    const bool bare_fabric =
        any(survey.bare_cards, [](const BareCard& card) { return card.fabric; });
    const bool fabric =
        bare_fabric || any(ports, [](const PortView& view) { return !view.port->ethernet(); });
    ethernet_counts = settings.link_layer == LinkChoice::automatic
                          ? !fabric
                          : settings.link_layer == LinkChoice::ethernet;

    has_rdma = unread > 0 || (bare_fabric && !ethernet_counts);
    for (PortView& view : ports) {
        view.counts = view.port->ethernet() == ethernet_counts ||
                      any(named, [&](const PortName& wanted) { return view.is(wanted); });
        const bool unused_nic =
            view.port->ethernet() && (!view.port->active() || !survey.host.library_error.empty() ||
                                      view.adapter->trial.step == Step::provider);
        has_rdma = has_rdma || (view.counts && !unused_nic);
    }
}

bool Census::is_needed(const PortView& view,
                       const std::function<bool(const PortView&)>& good) const {
    if (!view.counts) return false;
    auto count = static_cast<std::size_t>(
        std::count_if(ports.begin(), ports.end(),
                      [&](const PortView& other) { return other.counts && good(other); }));
    for (const PortName& wanted : named) {
        if (any(ports, [&](const PortView& other) { return other.is(wanted) && good(other); })) {
            continue;
        }
        if (view.is(wanted)) return true;
        ++count;  // it has to be mended anyway, and no spare can stand in for it
    }
    // An adapter that was not read may have any number of good ports.
    return unread == 0 && count < needed;
}

std::string in_words(Strings names) {
    constexpr std::size_t most = 16;
    if (names.size() <= most) return join(names, ", ");
    const std::size_t rest = names.size() - most;
    names.resize(most);
    return join(names, ", ") + " and " + std::to_string(rest) + " more";
}

Strings names_of(const std::vector<PortView>& ports) {
    Strings names;
    for (const PortView& view : ports) names.push_back(view.name());
    return names;
}

}  // namespace ibp
