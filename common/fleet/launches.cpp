#include "fleet/launches.h"

#include <stdexcept>

#include "fleet/host_set.h"

namespace ibp {
namespace {

// So that a few lines of "node=n[1-999999]" cannot fill the memory.
constexpr std::size_t max_hostlist = 100'000;
constexpr std::size_t max_names = 2'000'000;

// Release 1.0 shows what strict makes of a launch only where it refused it, or was strict itself.
std::optional<Strings> refusing_codes(const LogLine& line) {
    if (line.would_refuse) return nonempty_pieces(*line.would_refuse, ',');
    if (line.outcome != "refused") {
        return line.mode == "strict" ? std::optional(Strings()) : std::nullopt;
    }
    Strings codes;
    for (const std::string& name : nonempty_pieces(line.findings, ',')) {
        const auto code = parse_code(name);
        if (code && severity_of(*code) <= Severity::unknown) codes.push_back(name);
    }
    return codes;
}

// Why a line that shows no refusal does not clear its launch. Null if it does.
const char* doubt_about(const LogLine& line) {
    if (line.findings.empty()) return nullptr;
    for (const std::string& name : split(line.findings, ',')) {
        const auto code = parse_code(name);
        if (code == Code::config_invalid) {
            return "the settings had an error, and strict refuses nothing until it is corrected";
        }
        if (code && severity_of(*code) == Severity::unknown) {
            return "a check did not finish, as when a peer is silent";
        }
    }
    return nullptr;
}

}  // namespace

Verdict Launches::verdict() const {
    if (would_refuse.jobs > 0) return Verdict::fail;
    const bool unsure = checked_lines == 0 || cannot_tell.jobs > 0 || unreadable_lines > 0;
    return unsure ? Verdict::unknown : Verdict::pass;
}

void LaunchCounter::add(const LogLine& line, const std::string& host) {
    if (line.kind == LogLine::Kind::remark) return;
    ++totals_.lines;
    if (line.kind == LogLine::Kind::unreadable) {
        ++totals_.unreadable_lines;
        return;
    }
    const std::string nodes = line.node.value_or(host);
    const std::optional<Strings> codes = line.outcome == "off" ? Strings() : refusing_codes(line);
    const char* doubt = codes && codes->empty() ? doubt_about(line) : nullptr;
    if (!codes || doubt != nullptr) {
        totals_.why_cannot_tell.emplace(
            codes
                ? doubt
                : "these lines are from release 1.0, which does not log what strict would refuse");
        return add_to(cannot_tell_, line, nodes);
    }
    if (line.outcome == "off") return add_to(unchecked_, line, nodes);
    ++totals_.checked_lines;
    for (const std::string& code : *codes) add_to(by_code_[excerpt(code)], line, nodes);
    if (!codes->empty()) add_to(would_refuse_, line, nodes);
}

void LaunchCounter::add_to(JobSet& set, const LogLine& line, const std::string& nodes) {
    if (line.job.empty()) {
        set.outside_jobs += std::max<std::size_t>(line.times, 1);
    } else {
        set.jobs.insert(line.job);
    }
    if (!line.user.empty()) set.users.insert(line.user);
    if (nodes.empty() || !set.lists.insert(nodes).second) return;

    const auto names = names_in(nodes, max_hostlist);
    if (!names) throw std::length_error("a line of the log names more than 100,000 nodes");
    for (const std::string& name : *names) names_ += set.nodes.insert(name).second ? 1 : 0;
    if (names_ > max_names) {
        throw std::length_error("the log's codes name more than two million nodes between them");
    }
}

JobCount LaunchCounter::JobSet::count() const {
    return {jobs.size() + outside_jobs, users.size(), {nodes.begin(), nodes.end()}};
}

Launches LaunchCounter::launches() const {
    Launches all = totals_;
    all.would_refuse = would_refuse_.count();
    all.unchecked = unchecked_.count();
    all.cannot_tell = cannot_tell_.count();
    for (const auto& [code, set] : by_code_) all.by_code.emplace_back(code, set.count());
    std::stable_sort(all.by_code.begin(), all.by_code.end(),
                     [](const auto& a, const auto& b) { return a.second.jobs > b.second.jobs; });
    return all;
}

}  // namespace ibp
