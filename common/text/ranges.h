#pragma once

// The standard algorithms for a whole container. A test or a projection may be a pointer to a
// member.

#include <algorithm>
#include <functional>
#include <vector>

namespace ibp {

template <class Range, class Value>
bool contains(const Range& range, const Value& value) {
    return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

// Null if no item passes.
template <class Range, class Test>
auto* find_where(Range& range, const Test& test) {
    const auto found = std::find_if(std::begin(range), std::end(range), std::cref(test));
    return found == std::end(range) ? nullptr : &*found;
}

// A copy, or else an empty item.
template <class Item, class Test>
Item first_where(const std::vector<Item>& list, const Test& test) {
    const Item* found = find_where(list, test);
    return found != nullptr ? *found : Item();
}

template <class Range, class Test>
bool any(const Range& range, const Test& test) {
    return std::any_of(std::begin(range), std::end(range), std::cref(test));
}

template <class Range, class Test>
std::size_t count_where(const Range& range, const Test& test) {
    return static_cast<std::size_t>(
        std::count_if(std::begin(range), std::end(range), std::cref(test)));
}

template <class Item, class Test>
std::vector<Item> filtered(const std::vector<Item>& list, const Test& test) {
    std::vector<Item> kept;
    std::copy_if(list.begin(), list.end(), std::back_inserter(kept), std::cref(test));
    return kept;
}

template <class Range, class Projection>
auto mapped(const Range& range, const Projection& projection) {
    std::vector<std::decay_t<decltype(std::invoke(projection, *std::begin(range)))>> results;
    std::transform(std::begin(range), std::end(range), std::back_inserter(results),
                   std::cref(projection));
    return results;
}

template <class Item, class Test>
void remove_where(std::vector<Item>& list, const Test& test) {
    list.erase(std::remove_if(list.begin(), list.end(), std::cref(test)), list.end());
}

// The first of those with the least key. There must be one.
template <class Range, class Projection>
const auto& least_by(const Range& range, const Projection& key) {
    return *std::min_element(range.begin(), range.end(),
                             [&](auto& a, auto& b) { return key(a) < key(b); });
}

// Those with the same key keep their order.
template <class Item, class Projection, class Order = std::less<>>
void sort_by(std::vector<Item>& list, const Projection& key, Order order = {}) {
    std::stable_sort(list.begin(), list.end(), [&](const Item& a, const Item& b) {
        return order(std::invoke(key, a), std::invoke(key, b));
    });
}

// In order, and each once.
template <class Item>
std::vector<Item> distinct(std::vector<Item> list) {
    std::sort(list.begin(), list.end());
    list.erase(std::unique(list.begin(), list.end()), list.end());
    return list;
}

template <class Map>
auto value_or(const Map& map, const typename Map::key_type& key,
              const typename Map::mapped_type& otherwise = {}) {
    const auto found = map.find(key);
    return found == map.end() ? otherwise : found->second;
}

template <class List, class More = List>
void extend(List& list, const More& more) {
    list.insert(list.end(), more.begin(), more.end());
}

template <class List>
List joined(List list, const List& more) {
    extend(list, more);
    return list;
}

}  // namespace ibp
