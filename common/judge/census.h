#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "model/facts.h"
#include "settings/settings.h"

namespace ibp {

struct PortView {
    const Adapter* adapter;
    const Port* port;
    bool counts = false;  // it is of the kind that carries jobs here

    std::string name() const { return adapter->name + ":" + std::to_string(port->number); }
    bool usable() const { return port->active() && adapter->trial.state == Trial::State::passed; }
    bool is(const PortName& wanted) const;
};

// As a container's runtime or a scheduler hides the devices that a job was not given.
bool hidden(const Adapter& adapter);

// A node's ports as the settings see them. It points into the survey.
struct Census {
    Census(const Survey& survey, const Settings& settings);

    std::size_t usable() const {
        return static_cast<std::size_t>(
            std::count_if(ports.begin(), ports.end(),
                          [](const PortView& view) { return view.counts && view.usable(); }));
    }

    // Whether the node is short of ports if only those for which `good` holds are good, and `view`
    // is one that should make up for it.
    bool is_needed(const PortView& view, const std::function<bool(const PortView&)>& good) const;

    std::vector<PortView> ports;
    std::vector<PortName> named;
    std::size_t needed = 0;
    std::size_t unread = 0;  // adapters whose ports the probe did not get to
    bool ethernet_counts = false;
    bool has_rdma = false;  // as opposed to nothing, or an ordinary NIC's unused RDMA device
};

// Items with one fault between them make one finding. Keeps the order of first appearance.
template <class Item, class KeyOf>
std::vector<std::vector<Item>> group_by(const std::vector<Item>& items, KeyOf key_of) {
    std::map<decltype(key_of(items[0])), std::size_t> places;
    std::vector<std::vector<Item>> groups;
    for (const Item& item : items) {
        const auto [place, is_new] = places.emplace(key_of(item), groups.size());
        if (is_new) groups.emplace_back();
        groups[place->second].push_back(item);
    }
    return groups;
}

// "mlx5_0:1, mlx5_1:1", cut short where there are very many.
std::string in_words(Strings names);
Strings names_of(const std::vector<PortView>& ports);

}  // namespace ibp
