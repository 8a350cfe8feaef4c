#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>

#include "fleet/log_line.h"
#include "model/finding.h"

namespace ibp {

// A job counts once, however many of its steps and nodes logged a line.
struct JobSet {
    std::size_t jobs() const { return ids.size() + outside_jobs; }
    Strings nodes() const { return {names.begin(), names.end()}; }

    std::unordered_set<std::string> ids;
    std::size_t outside_jobs = 0;  // `run` needs no scheduler, and then each line is a launch
    std::unordered_set<std::string> users;
    std::unordered_set<std::string> names;  // of nodes
    std::unordered_set<std::string> lists;  // those that `names` already holds
};

// What strict would have refused, as a log tells it.
class Launches {
public:
    // `host` stands in where the line names no node. Throws std::length_error past the limits.
    void add(const LogLine& line, const std::string& host);

    // A log without a checked launch may be the wrong host's, so it is no pass.
    Verdict verdict() const;
    // Most jobs first.
    Strings codes() const;
    using Place = std::pair<std::string, std::string>;  // nodes, and a port of theirs
    std::vector<std::pair<Place, std::size_t>> ports() const;

    std::map<std::string, JobSet> by_code;
    JobSet would_refuse;  // for any code
    JobSet unblamed;      // the ends of a bad link, where nothing shows which is at fault
    JobSet unchecked;
    JobSet cannot_tell;
    std::set<std::string> why_cannot_tell;
    std::unordered_set<std::string> requeued;  // jobs
    std::set<std::string> drained;             // nodes
    std::size_t requeues = 0;
    std::size_t drains = 0;
    std::size_t lines = 0;
    std::size_t unreadable_lines = 0;

private:
    void add_to(JobSet& set, const LogLine& line, const std::string& nodes);

    std::map<Place, JobSet> by_port_;
    std::size_t checked_lines_ = 0;
    std::size_t names_ = 0;
};

}  // namespace ibp
