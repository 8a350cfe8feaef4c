#include "fleet/launches.h"

#include <stdexcept>

#include "settings/hostlist.h"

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
    if (line.outcome == "off") return add_to(unchecked_, line, nodes);
    const std::optional<Strings> codes = refusing_codes(line);
    if (!codes) return add_to(cannot_tell_, line, nodes);
    ++totals_.checked_lines;
    for (const std::string& code : *codes) add_to(by_code_[excerpt(code)], line, nodes);
    if (!codes->empty()) add_to(would_refuse_, line, nodes);
}

void LaunchCounter::add_to(Tally& tally, const LogLine& line, const std::string& nodes) {
    if (line.job.empty()) {
        tally.outside_jobs += std::max<std::size_t>(line.times, 1);
    } else {
        tally.jobs.insert(line.job);
    }
    if (!line.user.empty()) tally.users.insert(line.user);
    if (nodes.empty() || !tally.lists.insert(nodes).second) return;

    const auto list = HostList::parse(nodes);
    // What is no host list, such as a list that was cut short, is shown as it was logged.
    const auto names =
        list && !contains(nodes, '*') ? list->expand(max_hostlist) : Strings{excerpt(nodes)};
    if (!names) throw std::length_error("a line of the log names more than 100,000 nodes");
    for (const std::string& name : *names) names_ += tally.nodes.insert(name).second ? 1 : 0;
    if (names_ > max_names) {
        throw std::length_error("the log's codes name more than two million nodes between them");
    }
}

Launches::Count LaunchCounter::Tally::count() const {
    return {jobs.size() + outside_jobs, users.size(), {nodes.begin(), nodes.end()}};
}

Launches LaunchCounter::launches() const {
    Launches all = totals_;
    all.would_refuse = would_refuse_.count();
    all.unchecked = unchecked_.count();
    all.cannot_tell = cannot_tell_.count();
    for (const auto& [code, tally] : by_code_) all.by_code.emplace_back(code, tally.count());
    std::stable_sort(all.by_code.begin(), all.by_code.end(),
                     [](const auto& a, const auto& b) { return a.second.jobs > b.second.jobs; });
    return all;
}

}  // namespace ibp
