#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "explain/signs.h"

namespace ibp::explain {

// A line of the log, as it is shown.
struct Quote {
    std::size_t file = 0;
    std::uint64_t number = 0;
    std::string text;  // printable

    bool operator<(const Quote& other) const {
        return std::pair(file, number) < std::pair(other.file, other.number);
    }
};

struct Host {
    std::vector<bool> said = std::vector<bool>(signs().size());
    bool uses_rdma = false;
    std::set<std::string> silent_peers;
};

// What a log showed. Its size does not depend on the log's.
struct Evidence {
    static constexpr std::size_t max_names = 20'000;  // in each table below

    // The first line of each sign, and of each entry of the marks.
    std::vector<std::optional<Quote>> signs{explain::signs().size()};
    std::vector<std::optional<Quote>> marks{explain::marks().size()};

    std::unordered_map<std::string, Host> hosts;  // "" stands for lines that name no host
    std::map<std::string, std::string, std::less<>> host_by_address;
    std::size_t silent_peers = 0;  // of all hosts together
    bool too_many_hosts = false;
};

}  // namespace ibp::explain
