// What shows that a port which is down was meant to work, and is no spare that was never cabled.
#pragma once

#include "model/history.h"
#include "os/tree.h"

namespace ibp {

// What `health` has kept in this folder. Empty if there is none, or if a user could have written
// it.
History stored_history(const Tree& tree, const std::string& state_dir);

// It reads the node's addresses and its history at most once.
class PortUse {
public:
    PortUse(Tree tree, std::string state_dir)
        : tree_(std::move(tree)), state_dir_(std::move(state_dir)) {}

    // In words; empty if nothing does. On InfiniBand this can cost a firmware command.
    std::string find_sign(const Adapter& adapter, const Port& port);

private:
    bool has_address(const std::string& interface);

    Tree tree_;
    std::string state_dir_;
    std::optional<std::vector<InterfaceAddress>> addresses_;
    std::optional<History> history_;
};

}  // namespace ibp
