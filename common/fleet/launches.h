#pragma once

#include <map>
#include <set>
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

inline std::size_t jobs_in(const JobSet& set) { return set.jobs(); }
inline std::size_t jobs_in(std::size_t count) { return count; }

// It points into `sets`.
template <class Key, class Jobs>
auto most_jobs_first(const std::map<Key, Jobs>& sets) {
    auto sorted = mapped(sets, [](auto& set) { return std::pair(set.first, &set.second); });
    sort_by(
        sorted, [](auto& set) { return jobs_in(*set.second); }, std::greater<>());
    return sorted;
}

// Nothing if there are more than `max`. What is no host list, such as one that was cut short,
// stands for itself.
std::optional<Strings> names_in(const std::string& hostlist, std::size_t max);

// What strict would have refused, as a log tells it.
class Launches {
public:
    // `host` stands in where the line names no node. Throws std::length_error past the limits.
    void add(const LogLine& line, const std::string& host);

    // A log without a checked launch may be the wrong host's, so it is no pass.
    Verdict verdict() const;

    std::map<std::string, JobSet> by_code;
    // How many jobs, by nodes and a port of theirs.
    std::map<std::pair<std::string, std::string>, std::size_t> by_port;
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
    void add_ports(const LogLine& line, const std::string& nodes);

    // Hashes, since there may be one for each line of the log.
    std::unordered_set<std::size_t> jobs_at_ports_;
    std::size_t checked_lines_ = 0;
    std::size_t names_ = 0;
};

}  // namespace ibp
