#pragma once

// What the counts say about each pair of ports that was tried.

#include "fabric/plan/network.h"

namespace ibp::fabric {

// Mildest first.
enum class Symptom : std::uint8_t { none, lossy, mtu, cut };

// The share of small datagrams that was lost, in the worse direction.
double loss_of(const Link& link);
inline constexpr double tolerable_loss = 0.05;

struct Pair {
    LinkId first;
    LinkId last;  // the same if it was tried once
    PortId a;
    PortId b;
    Symptom symptom;  // the milder, if it was tried twice

    bool failed_twice() const { return symptom != Symptom::none && first != last; }
};
using Pairs = std::vector<Pair>;

// For each rail; a pair across two rails counts for that of its `a`. A node that dropped out says
// nothing about its peers, so its pairs are left out.
std::vector<Pairs> pairs_by_rail(const Network& network);

// The sets of ports that are joined by pairs with a milder symptom than `bound`, largest first. A
// port of these pairs that is joined to none is a group alone.
std::vector<PortIds> groups_of(const Pairs& pairs, Symptom bound);

}  // namespace ibp::fabric
