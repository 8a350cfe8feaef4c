#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "explain/signatures.h"
#include "model/finding.h"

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

// What stands around `at`.
inline Quote quote_of(std::size_t file, std::uint64_t number, std::string_view line,
                      std::size_t at) {
    constexpr std::size_t max_quote = 400;
    const std::size_t start = line.size() > max_quote && at > 150 ? at - 150 : 0;
    return {file, number,
            (start > 0 ? "..." : "") + printable(trim(line.substr(start, max_quote))) +
                (line.size() - start > max_quote ? "..." : "")};
}

struct LoggedHost {
    std::vector<bool> said = std::vector<bool>(signatures().size());
    bool uses_rdma = false;
    std::set<std::string> silent_peers;
};

// What a log showed. Its size does not depend on the log's.
struct LogEvidence {
    static constexpr std::size_t max_names = 20'000;  // in each table below

    // The first line of each signature, and of each marker.
    std::vector<std::optional<Quote>> signatures{explain::signatures().size()};
    std::vector<std::optional<Quote>> markers{explain::markers().size()};

    std::unordered_map<std::string, LoggedHost> hosts;  // "" stands for lines that name no host
    std::map<std::string, std::string, std::less<>> host_by_address;
    std::size_t silent_peers = 0;  // of all hosts together
    bool too_many_hosts = false;
};

struct LikelyCause {
    Code code;
    std::vector<Code> others = {};  // at most two, likeliest first
    Quote line = {};
    std::optional<Quote> hint = {};  // the line that decided among the codes
    Strings nodes = {};              // implicated
    Strings reported_by = {};
    std::string peer = {};  // that the reporters could not reach
    bool is_our_own = false;
};

// A line that is no cause, but that the reader will ask about.
struct Remark {
    std::string meaning;
    Quote line;
};

struct Diagnosis {
    std::vector<LikelyCause> causes;  // first cause first
    std::vector<Remark> remarks;      // only where there is no cause
    bool too_many_hosts = false;
};

Diagnosis diagnose(const LogEvidence& evidence);

// What the code means, and its fix in general. A log shows less than a node does, so the exact fix
// comes from the command that confirms it.
Finding advice_for(const LikelyCause& cause);
std::string confirming_command(const LikelyCause& cause);

// `files` are the names that quotes refer to, and empty for standard input.
std::string as_text(const Diagnosis& diagnosis, const Strings& files, bool colour);
std::string as_json(const Diagnosis& diagnosis, const Strings& files);

}  // namespace ibp::explain
