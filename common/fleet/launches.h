#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "fleet/log_line.h"
#include "model/finding.h"

namespace ibp {

struct JobCount {
    std::size_t jobs = 0;
    std::size_t users = 0;
    Strings nodes;
};

// What strict would have refused, as a log tells it.
struct Launches {
    std::vector<std::pair<std::string, JobCount>> by_code;  // most jobs first
    JobCount would_refuse;                                  // for any code
    JobCount unchecked;
    JobCount cannot_tell;
    std::set<std::string> why_cannot_tell;
    std::size_t lines = 0;
    std::size_t checked_lines = 0;
    std::size_t unreadable_lines = 0;

    // A log without a checked launch may be the wrong host's, so it is no pass.
    Verdict verdict() const;
};

// A job counts once, however many of its steps and nodes logged a line.
class LaunchCounter {
public:
    // `host` stands in where the line names no node. Throws std::length_error past the limits.
    void add(const LogLine& line, const std::string& host);

    bool empty() const { return totals_.lines == 0; }
    Launches launches() const;

private:
    struct JobSet {
        std::unordered_set<std::string> jobs;
        std::size_t outside_jobs = 0;  // `run` needs no scheduler, and then each line is a launch
        std::unordered_set<std::string> users;
        std::unordered_set<std::string> lists;  // those that `nodes` already holds
        std::unordered_set<std::string> nodes;

        JobCount count() const;
    };

    void add_to(JobSet& set, const LogLine& line, const std::string& nodes);

    Launches totals_;
    std::map<std::string, JobSet> by_code_;
    JobSet would_refuse_;
    JobSet unchecked_;
    JobSet cannot_tell_;
    std::size_t names_ = 0;
};

}  // namespace ibp
