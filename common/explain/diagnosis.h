#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "explain/signatures.h"
#include "model/finding.h"

namespace ibp::explain {

struct LogPlace {
    std::size_t file = 0;
    std::uint64_t number = 0;    // of the line in the file
    std::uint64_t position = 0;  // the same, with the lines inside JSON strings counted too

    bool operator<(const LogPlace& other) const {
        return std::pair(file, position) < std::pair(other.file, other.position);
    }
};

// Lines. A job that goes on for longer after an error did not end of it.
constexpr std::uint64_t max_aftermath = 1000;

// A line of the log, as it is shown.
struct Quote : LogPlace {
    std::string text = {};  // printable
};

// What stands around `at`.
inline Quote quote_of(const LogPlace& place, std::string_view line, std::size_t at) {
    constexpr std::size_t max_quote = 400;
    const std::size_t start = line.size() > max_quote && at > 150 ? at - 150 : 0;
    return {place, (start > 0 ? "..." : "") + printable(trim(line.substr(start, max_quote))) +
                       (line.size() - start > max_quote ? "..." : "")};
}

struct LoggedHost {
    std::vector<bool> said = std::vector<bool>(signatures().size());
    bool uses_rdma = false;
    std::string network;  // NCCL's, unless that is Socket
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
    std::size_t silent_peers = 0;                                   // of all hosts together
    std::set<std::pair<std::string, std::string>> silent_adapters;  // ours, and the peer's
    bool too_many_hosts = false;
};

struct LikelyCause {
    Code code;
    std::vector<Code> others = {};  // likeliest first; at most two, unless it is undecided
    Quote line = {};
    std::optional<Quote> hint = {};  // the line that decided among the codes
    Strings nodes = {};              // implicated
    Strings reported_by = {};
    std::string peer = {};  // that the reporters could not reach
    bool is_our_own = false;
    Meaning meaning = {};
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
    bool leaves_doubt = false;  // a remark may be about RDMA
};

// Names the nodes, and lets what all hosts said together correct what one line suggests.
void implicate(const LogEvidence& evidence, LikelyCause& cause);
std::optional<LikelyCause> networks_that_differ(const LogEvidence& evidence);
std::optional<Remark> first_of(const LogEvidence& evidence, LineKind kind);

Diagnosis diagnose(const LogEvidence& evidence);

// What the code means, and its fix in general. A log shows less than a node does, so the exact fix
// comes from the command that confirms it.
Finding advice_for(const LikelyCause& cause);
std::string confirming_command(const LikelyCause& cause);

// `files` are the names that quotes refer to, and empty for standard input.
std::string as_text(const Diagnosis& diagnosis, const Strings& files, bool colour);
std::string as_json(const Diagnosis& diagnosis, const Strings& files);

}  // namespace ibp::explain
