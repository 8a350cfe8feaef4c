#pragma once

#include <memory>

#include "model/facts.h"
#include "model/finding.h"
#include "model/variables.h"
#include "settings/settings.h"

namespace ibp {

// As a container's runtime or a scheduler hides the devices that a job was not given.
bool hidden(const Adapter& adapter);

// By a device cgroup, as where a scheduler hands adapters out.
bool withheld(const Adapter& adapter);

struct PortView {
    const Adapter* adapter;
    const Port* port;
    bool counts = false;  // it is of the kind that carries jobs here
    // Beside other RoCE ports, it has the node's own address or its default route. It still counts,
    // since NCCL and UCX would use it.
    bool front_end = false;

    std::string name() const { return adapter->name + ":" + std::to_string(port->number); }
    bool is(const PortName& wanted) const;
    bool is_among(const std::vector<PortName>& names) const;
    bool active() const { return port->active(); }
    bool ethernet() const { return port->ethernet(); }
    bool fabric() const { return port->fabric(); }
    bool counts_and_is_active() const { return counts && active(); }
    // Why this port, which is down, is taken to be meant for use. Empty if nothing says so.
    std::string sign_of_use() const {
        return value_or(adapter->signs_of_use, std::to_string(port->number));
    }
    bool in_reach() const { return active() && !hidden(*adapter); }
    bool usable() const {
        return active() && !port->lacks_gid_table && adapter->trial.state == Trial::State::passed;
    }
    bool serves() const { return counts && usable(); }
};
using PortViews = std::vector<PortView>;
using PortTest = std::function<bool(const PortView&)>;

// Below, a `View` is a PortView, or a type that is derived from it.

// Beside rails with real addresses, a port that has only a 169.254 address leads to no other node.
template <class View>
std::vector<View> without_link_local(const std::vector<View>& ports) {
    const auto leads_out = [](const View& view) {
        return !starts_with(view.port->address(), "169.254.");
    };
    const auto is_rail = [&](const View& view) { return leads_out(view) && !view.front_end; };
    return any(ports, is_rail) ? filtered(ports, leads_out) : ports;
}

// For a device list that we advise. NCCL cannot mix RoCE rails with InfiniBand for storage.
template <class View>
std::vector<View> advisable(const std::vector<View>& ports) {
    const auto is_rail = [](const View& view) { return view.counts && view.ethernet(); };
    const std::vector<View> rails = filtered(ports, is_rail);
    return without_link_local(2 * rails.size() > ports.size() ? rails : ports);
}

// By that library's device list. Without one it selects every port.
bool library_selects(Library library, const JobSettings& variables, const PortView& view);
// By NCCL's or UCX's device list. A job that has neither selects every port.
bool job_selects(const JobSettings& variables, const PortView& view);

// The functions of one card differ only in the last part of their PCI addresses.
bool on_one_card(const Adapter& a, const Adapter& b);

// What the settings ask for that a node's working ports do not give.
struct Shortfall {
    std::vector<PortName> named;  // of the setting `ports`
    bool too_few = false;         // for `min_ports`, even once the named ones are mended

    // Whether mending this port would make it smaller. If not, the port is a spare.
    bool needs(const PortView& view) const {
        return view.counts && (too_few || view.is_among(named));
    }
};

// A node as the settings see it.
struct Census {
    Census(const Survey& found, const Settings& settings);

    Shortfall shortfall(const PortTest& works) const;
    PortViews where(const PortTest& test) const { return filtered(ports, test); }
    PortViews every_port() const { return joined(ports, without_gids); }
    std::size_t usable() const { return count_where(ports, &PortView::serves); }
    // Whether jobs would use it. One with no known port might have such a port.
    bool counts(const Adapter& adapter) const;

    // Without what the settings ignore. Shared, so that a copy's views stay valid.
    std::shared_ptr<const Survey> survey;
    PortViews ports;
    PortViews without_gids;  // they are no ports for jobs, and are not among the above
    std::vector<PortName> named;
    std::size_t needed = 0;
    std::size_t unread = 0;  // adapters whose ports the probe did not get to
    bool ethernet_counts = false;
    bool fabric_counts = false;  // InfiniBand and the like
    bool has_rdma = false;       // as opposed to nothing, or an ordinary NIC's unused RDMA device
    bool expects_rdma = false;   // or the settings, the PCI bus or the history say that it should
};

// A fault in something that no job needs is only a note.
inline Finding note_unless(bool matters, Finding finding) {
    if (!matters) finding.severity = Severity::note;
    return finding;
}

// Items with one fault between them make one finding. Keeps the order of first appearance.
template <class Item, class KeyOf>
std::vector<std::vector<Item>> group_by(const std::vector<Item>& items, KeyOf key_of) {
    std::map<std::decay_t<std::invoke_result_t<KeyOf, const Item&>>, std::size_t> places;
    std::vector<std::vector<Item>> groups;
    for (const Item& item : items) {
        const auto [place, is_new] = places.emplace(std::invoke(key_of, item), groups.size());
        if (is_new) groups.emplace_back();
        groups[place->second].push_back(item);
    }
    return groups;
}

// "mlx5_0:1, mlx5_1:1", cut short where there are very many.
std::string in_words(Strings names, const std::string& separator = ", ", std::size_t most = 16);

template <class View>
Strings names_of(const std::vector<View>& ports) {
    return mapped(ports, &PortView::name);
}

template <class View>
std::string ports_in_words(const std::vector<View>& ports) {
    return in_words(names_of(ports));
}

}  // namespace ibp
