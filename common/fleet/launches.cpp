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
    return filtered(nonempty_pieces(line.findings, ','), [](const std::string& name) {
        const auto code = parse_code(name);
        return code && severity_of(*code) <= Severity::unknown;
    });
}

// Why a line neither shows a refusal nor clears its launch. Null if it does either.
const char* doubt_about(const LogLine& line, const std::optional<Strings>& refusing) {
    if (!refusing) {
        return "these lines are from release 1.0, which does not log what strict would refuse";
    }
    if (!refusing->empty()) return nullptr;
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

std::optional<Strings> names_in(const std::string& hostlist, std::size_t max) {
    if (hostlist.empty()) return Strings();
    const auto list = HostList::parse(hostlist);
    return list && !contains(hostlist, '*') ? list->expand(max) : Strings{excerpt(hostlist)};
}

Verdict Launches::verdict() const {
    if (would_refuse.jobs() > 0) return Verdict::fail;
    const bool unsure = checked_lines_ == 0 || cannot_tell.jobs() > 0 || unreadable_lines > 0;
    return unsure ? Verdict::unknown : Verdict::pass;
}

void Launches::add(const LogLine& line, const std::string& host) {
    using Kind = LogLine::Kind;
    const std::string nodes = line.node.value_or(host);
    if (line.kind == Kind::requeue) {
        ++requeues;
        requeued.insert(line.job);
    } else if (line.kind == Kind::drain) {
        ++drains;
        drained.insert(nodes);
    }
    if (line.kind == Kind::launch || line.kind == Kind::unreadable) ++lines;
    if (line.kind == Kind::unreadable) ++unreadable_lines;
    if (line.kind != Kind::launch) return;
    const std::optional<Strings> codes = line.outcome == "off" ? Strings() : refusing_codes(line);
    if (const char* doubt = doubt_about(line, codes)) {
        why_cannot_tell.emplace(doubt);
        return add_to(cannot_tell, line, nodes);
    }
    if (line.outcome == "off") return add_to(unchecked, line, nodes);
    ++checked_lines_;
    if (line.blames_nodes && (!codes->empty() || line.outcome == "failed")) add_ports(line, nodes);
    if (codes->empty()) return;
    const std::string blamed = line.blames_nodes ? nodes : "";
    for (const std::string& code : *codes) add_to(by_code[excerpt(code)], line, blamed);
    add_to(would_refuse, line, blamed);
    if (!line.blames_nodes) add_to(unblamed, line, nodes);
}

void Launches::add_ports(const LogLine& line, const std::string& nodes) {
    for (const std::string& subject : nonempty_pieces(line.subjects, ',')) {
        if (nodes.empty() || !to_number(subject.substr(subject.find(':') + 1))) continue;
        std::size_t& jobs = by_port[{nodes, excerpt(subject)}];
        const std::size_t hash = std::hash<std::string>()(line.job + " " + nodes + " " + subject);
        if (line.job.empty()) {
            jobs += line.times;
        } else if (jobs_at_ports_.insert(hash).second) {
            ++jobs;
        }
    }
}

void Launches::add_to(JobSet& set, const LogLine& line, const std::string& nodes) {
    if (line.job.empty()) {
        set.outside_jobs += line.times;
    } else {
        set.ids.insert(line.job);
    }
    if (!line.user.empty()) set.users.insert(line.user);
    if (nodes.empty() || !set.lists.insert(nodes).second) return;

    const auto names = names_in(nodes, max_hostlist);
    if (!names) throw std::length_error("a line of the log names more than 100,000 nodes");
    for (const std::string& name : *names) names_ += set.names.insert(name).second ? 1 : 0;
    if (names_ > max_names) {
        throw std::length_error("the log's codes name more than two million nodes between them");
    }
}

}  // namespace ibp
