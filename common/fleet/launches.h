#pragma once

#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "fleet/log_line.h"
#include "judge/judge.h"

namespace ibp {

// What strict would have refused, as a log tells it.
struct Launches {
    struct Count {
        std::size_t jobs = 0;
        std::size_t users = 0;
        Strings nodes;
    };

    std::vector<std::pair<std::string, Count>> by_code;  // most jobs first
    Count would_refuse;                                  // for any code
    Count unchecked;
    Count cannot_tell;  // release 1.0 logged them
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
    struct Tally {
        std::unordered_set<std::string> jobs;
        std::size_t outside_jobs = 0;  // `run` needs no scheduler, and then each line is a launch
        std::unordered_set<std::string> users;
        std::unordered_set<std::string> lists;  // those that `nodes` already holds
        std::unordered_set<std::string> nodes;

        Launches::Count count() const;
    };

    void add_to(Tally& tally, const LogLine& line, const std::string& nodes);

    Launches totals_;
    std::map<std::string, Tally> by_code_;
    Tally would_refuse_;
    Tally unchecked_;
    Tally cannot_tell_;
    std::size_t names_ = 0;
};

}  // namespace ibp
