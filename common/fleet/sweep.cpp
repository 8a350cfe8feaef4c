#include "fleet/sweep.h"

#include <cstring>
#include <unordered_map>

#include "fleet/answer.h"
#include "os/files.h"
#include "os/identity.h"
#include "settings/hostlist.h"

namespace ibp {
namespace {

constexpr std::size_t max_quoted_bytes = 200;
// So that a few lines of "n[1-999999]" cannot fill the memory.
constexpr std::size_t max_complaints = 1'000'000;

bool is_task(const std::string& label) { return to_number(label).has_value(); }

bool is_address(const std::string& label) {
    return label.find_first_not_of("0123456789.") == std::string::npos;
}

bool is_launcher(const std::string& label) {
    return one_of(label, {"srun", "clush"}) || starts_with(label, "pdsh@");
}

// "Last login: ..." and "Warning: ..." only look as if they had a label.
bool may_be_host(const std::string& label) {
    return !label.empty() && !contains(label, ' ') &&
           !one_of(lower(label), {"bash", "sh", "ssh", "sudo", "salloc", "sbatch", "slurmstepd",
                                  "ib-preflight", "warning", "error"});
}

// What to call a host. `node` is its report's own name for it, and either name may be empty.
std::string name_for(const std::string& label, const std::string& node, const Roll& labels,
                     const Roll& expected) {
    if (label.empty()) return node;
    if (is_address(label)) return node.empty() || expected.has_exactly(label) ? label : node;
    std::string short_form = short_name(label);
    const bool namesake_expected = expected.has(short_form) && !expected.has(label);
    if (namesake_expected || labels.several_share(short_form) ||
        expected.several_share(short_form)) {
        return label;
    }
    // Slurm, and so --exclude, knows a node by its short name.
    if (node.empty()) return short_form;
    if (lower(short_form) == lower(short_name(node))) return node;
    return expected.has(node) && !expected.has(label) ? node : label;
}

}  // namespace

void Sweep::add_report(const std::string& text, const std::string& label) {
    std::optional<Answer> answer = read_answer(text);
    if (!answer) return add_stray_line(text, label);
    if (is_task(label)) task_reported_[label] = true;
    const Fleet::State& state = *states_.insert(std::move(answer->state)).first;
    replies_.push_back({!is_task(label) && may_be_host(label) ? label : "", answer->node, &state,
                        std::move(answer->cards)});
    file_has_answer_ = true;
}

bool Sweep::add_log_line(std::string_view line, const std::string& label) {
    const std::optional<LogLine> logged = read_log_line(line);
    if (!logged) return false;
    const std::string sender = !is_task(label) && may_be_host(label) ? label : "";
    const std::string& host = logged->host.empty() ? sender : logged->host;
    launches_.add(*logged, is_address(host) ? host : short_name(host));
    logging_.insert(sender);
    logging_.insert(host);
    logging_.insert(logged->node.value_or(""));
    file_has_answer_ = file_has_answer_ || logged->kind != LogLine::Kind::remark;
    return true;
}

void Sweep::add_stray_line(std::string_view line, const std::string& label) {
    ++skipped_lines_;
    if (is_task(label)) {
        task_reported_.emplace(label, false);
    } else if (is_launcher(label)) {
        add_complaint(line);
    } else if (may_be_host(label)) {
        last_lines_[label] = printable(trim(line).substr(0, max_quoted_bytes));
    }
}

// After "srun: " comes "error: n[2-3]: tasks 1-2: Killed", after "clush: " "n[2-3] (2): exited with
// exit code 255" or "n2: command timeout", and after "pdsh@head: " "n2: ssh exited with exit code
// 1".
void Sweep::add_complaint(std::string_view line) {
    Strings parts = nonempty_pieces(line, ':');
    if (!parts.empty() && parts[0] == "error") parts.erase(parts.begin());
    if (parts.size() < 2) return;
    const Strings words = split(parts[1], ' ');
    const bool ended = (one_of(words[0], {"task", "tasks"}) && words.size() == 2) ||
                       contains(words, "exited") || contains(words, "timeout");
    const auto list = HostList::parse(split(parts[0], ' ')[0]);
    if (!ended || !list || complained_of_ >= max_complaints) return;
    const std::size_t room = max_complaints - complained_of_;
    const auto hosts = list->expand(room);
    complained_of_ += hosts ? hosts->size() : room;
    for (const std::string& host : hosts.value_or(Strings())) {
        complaints_.emplace(host, printable(parts.back().substr(0, max_quoted_bytes)));
    }
}

void Sweep::end_of_file(const std::string& path) {
    if (any(task_reported_, [](const auto& task) { return task.second; })) {
        for (const auto& [task, reported] : task_reported_) {
            if (!reported) silent_tasks_.push_back(task);
        }
    }
    task_reported_.clear();
    if (!path.empty() && !file_has_answer_) empty_files_.push_back(path);
    file_has_answer_ = false;
}

Roll Sweep::all_labels() const {
    Roll labels;
    for (const auto& entry : last_lines_) labels.add(entry.first);
    for (const auto& entry : complaints_) labels.add(entry.first);
    for (const Reply& reply : replies_) labels.add(reply.label);
    return labels;
}

// Labels that several nodes' reports came under, and that so name none of them.
std::set<std::string> Sweep::gateways() const {
    std::unordered_map<std::string, std::string> first_node;
    std::set<std::string> labels;
    for (const auto& [label, node, state, cards] : replies_) {
        if (!node.empty() && first_node.emplace(label, node).first->second != node) {
            labels.insert(label);
        }
    }
    return labels;
}

// Each with the line that came from it last.
std::map<std::string, std::string> Sweep::hosts_with_errors(
    const std::set<std::string>& shapes) const {
    const bool labelled = any(replies_, [](const Reply& reply) { return !reply.label.empty(); });
    std::map<std::string, std::string> hosts = complaints_;
    for (const auto& [label, line] : last_lines_) {
        if (labelled || hosts.count(label) > 0 || shapes.count(shape_of(label)) > 0) {
            hosts[label] = line;
        }
    }
    return hosts;
}

Fleet Sweep::fleet(const Strings& expected) const {
    // In a log, JSON that names no node is some other program's.
    const bool has_reports = any(replies_, [](const Reply& reply) { return !reply.node.empty(); });
    if (!has_reports && !logging_.empty()) return fleet_of_logs(expected);

    Fleet fleet = fleet_of_reports(expected);
    if (!launches_.empty()) fleet.launches = launches_.launches();
    std::stable_sort(fleet.cards.begin(), fleet.cards.end(), [](const auto& a, const auto& b) {
        return a.worst != b.worst ? a.worst < b.worst
                                  : strverscmp(a.node.c_str(), b.node.c_str()) < 0;
    });
    return fleet;
}

// Any line under a node's label may be part of its log, unless the launcher says that it failed.
Fleet Sweep::fleet_of_logs(const Strings& expected) const {
    Fleet fleet;
    fleet.launches = launches_.launches();
    fleet.skipped_lines = skipped_lines_ + replies_.size();
    Roll accounted_for = all_labels();
    for (const std::string& host : logging_) accounted_for.add(host);
    for (const auto& [host, complaint] : complaints_) {
        const auto last_line = last_lines_.find(host);
        fleet.missing.push_back(host);
        fleet.errors[last_line == last_lines_.end() ? complaint : last_line->second].push_back(
            host);
    }
    for (const std::string& name : expected) {
        if (!accounted_for.has(name)) fleet.missing.push_back(name);
    }
    return fleet;
}

Fleet Sweep::fleet_of_reports(const Strings& expected) const {
    Roll awaited;
    std::set<std::string> shapes;
    for (const std::string& name : expected) {
        awaited.add(name);
        shapes.insert(shape_of(name));
    }

    Fleet fleet;
    fleet.skipped_lines = skipped_lines_;
    Roll answered;
    const Roll labels = all_labels();
    const std::set<std::string> relaying = gateways();
    for (const auto& [label, node, state, cards] : replies_) {
        const std::string name =
            relaying.count(label) > 0 ? node : name_for(label, node, labels, awaited);
        answered.add(label);
        if (name.empty()) {
            ++fleet.nameless;
            continue;
        }
        fleet.add_state(name, *state);
        for (const Fleet::Card& card : cards) fleet.cards.emplace_back(card).node = name;
        answered.add(name);
        shapes.insert(shape_of(name));
    }

    const auto has_answered = [&](const std::string& name) {
        const bool ambiguous = contains(name, '.') && awaited.several_share(short_name(name));
        return ambiguous ? answered.has_exactly(name) : answered.has(name);
    };
    Roll missing;
    const auto miss = [&](const std::string& name) {
        missing.add(name);
        fleet.missing.push_back(name);
    };
    for (const std::string& name : expected) {
        if (!has_answered(name) && !missing.has_exactly(name)) miss(name);
    }
    for (const auto& [label, line] : hosts_with_errors(shapes)) {
        if (has_answered(label)) continue;
        const std::string host = name_for(label, "", labels, awaited);
        if (!missing.has(host)) miss(host);
        fleet.errors[line].push_back(host);
    }
    // A file may be named for its node, as n2.json and n2.err are.
    for (const std::string& path : empty_files_) {
        const std::string host = printable(short_name(base_name(path)));
        if (shapes.count(shape_of(host)) == 0) {
            fleet.without_report.push_back(printable(path));
        } else if (!has_answered(host) && !missing.has(host)) {
            miss(host);
        }
    }
    if (!silent_tasks_.empty()) fleet.without_report.push_back("task " + fold_hosts(silent_tasks_));
    return fleet;
}

}  // namespace ibp
