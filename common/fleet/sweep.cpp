#include "fleet/sweep.h"

#include <utility>

#include "os/files.h"
#include "os/identity.h"
#include "settings/hostlist.h"

namespace ibp {

// A set of host names, in which letter case makes no difference.
class HostSet {
public:
    void add(const std::string& name) {
        const bool is_new = names_.insert(lower(name)).second;
        if (is_new && contains(name, '.')) ++full_names_[lower(short_name(name))];
    }

    bool has_exactly(const std::string& name) const { return names_.count(lower(name)) > 0; }
    // A short name and a full one can be the same host; two full ones cannot.
    bool has(const std::string& name) const {
        return has_exactly(name) || has_exactly(short_name(name)) ||
               full_names_.count(lower(name)) > 0;
    }
    // As n1.a.example and n1.b.example do. Their short name is then neither's.
    bool several_share(const std::string& short_form) const {
        return value_or(full_names_, lower(short_form)) > 1;
    }

private:
    std::unordered_set<std::string> names_;
    std::unordered_map<std::string, int> full_names_;  // how many, by their short name
};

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

// Empty for a task's number, and for what only looks like a label.
std::string host_in(const std::string& label) {
    return !is_task(label) && may_be_host(label) ? label : "";
}

// Chooses between the launcher's label for a host and the name in the host's own report. Either may
// be empty.
std::string choose_host_name(const std::string& label, const std::string& own_name,
                             const HostSet& all_labels, const HostSet& expected) {
    if (label.empty()) return own_name;
    if (is_address(label)) {
        return own_name.empty() || expected.has_exactly(label) ? label : own_name;
    }

    // Only its domain tells n1.a.example from an n1.b.example that answered or is expected.
    std::string short_label = short_name(label);
    const bool needs_domain = all_labels.several_share(short_label) ||
                              expected.several_share(short_label) ||
                              (expected.has(short_label) && !expected.has(label));
    if (needs_domain) return label;

    // Slurm, and so --exclude, knows a node by its short name.
    if (own_name.empty()) return short_label;
    const bool names_agree = lower(short_label) == lower(short_name(own_name));
    const bool only_own_is_expected = expected.has(own_name) && !expected.has(label);
    return names_agree || only_own_is_expected ? own_name : label;
}

NodeResult with_cards(NodeResult result, const std::vector<std::vector<Card>>& cards) {
    for (std::size_t i = 0; i < cards.size(); ++i) result.findings[i].cards = cards[i];
    return result;
}

}  // namespace

void Sweep::add_report(const std::string& text, const std::string& label) {
    std::optional<ParsedReport> parsed = parse_report(text, names_left_);
    if (!parsed) return add_stray_line(text, label);
    if (is_task(label)) task_reported_[label] = true;
    file_has_content_ = true;
    for (auto& [result, nodes] : parsed->results) {
        std::vector<std::vector<Card>> cards;
        for (Finding& finding : result.findings) {
            if (nodes.size() == 1) cards.push_back(std::exchange(finding.cards, {}));
        }
        const NodeResult* shared = &*results_.insert(std::move(result)).first;
        for (const std::string& node : nodes) {
            reports_.push_back({host_in(label), node, shared, cards});
        }
    }
    if (!parsed->verdict_of_all) return;
    carried_over_.earlier_verdict =
        worse_of(carried_over_.earlier_verdict, *parsed->verdict_of_all);
    extend(carried_over_.missing, parsed->missing);
    for (const auto& [finding, nodes] : parsed->between) carried_over_.add_between(nodes, finding);
    their_labels_.insert(label);
}

bool Sweep::add_log_line(std::string_view line, const std::string& label) {
    const std::optional<LogLine> logged = read_log_line(line);
    if (!logged) return false;
    const std::string sender = host_in(label);
    const std::string& host = logged->host.empty() ? sender : logged->host;
    launches_.add(*logged, is_address(host) ? host : short_name(host));
    logging_.insert({sender, host, logged->node.value_or("")});
    file_has_content_ = file_has_content_ || logged->kind != LogLine::Kind::remark;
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
    const bool some_reported = any(task_reported_, [](const auto& task) { return task.second; });
    for (const auto& [task, reported] : task_reported_) {
        if (some_reported && !reported) silent_tasks_.push_back(task);
    }
    task_reported_.clear();
    if (!path.empty() && !file_has_content_) empty_files_.push_back(path);
    file_has_content_ = false;
}

HostSet Sweep::all_labels() const {
    HostSet labels;
    for (const auto& entry : last_lines_) labels.add(entry.first);
    for (const auto& entry : complaints_) labels.add(entry.first);
    for (const ReceivedReport& report : reports_) labels.add(report.label);
    return labels;
}

// Labels that several nodes' reports came under, and that so name none of them.
std::set<std::string> Sweep::gateways() const {
    std::unordered_map<std::string, std::string> first_node;
    std::set<std::string> labels = their_labels_;
    for (const auto& [label, node, result, cards] : reports_) {
        if (!node.empty() && first_node.emplace(label, node).first->second != node) {
            labels.insert(label);
        }
    }
    return labels;
}

// Each with the line that came from it last.
std::map<std::string, std::string> Sweep::hosts_with_errors(
    const std::set<std::string>& shapes) const {
    const bool labelled = any(reports_, [](auto& report) { return !report.label.empty(); });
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
    const bool has_reports = any(reports_, [](auto& report) { return !report.node.empty(); });
    if (!has_reports && their_labels_.empty() && !logging_.empty()) return fleet_of_logs(expected);

    Fleet fleet = carried_over_;
    const Strings all_expected = joined(std::exchange(fleet.missing, {}), expected);
    add_reports_to(fleet, all_expected);
    if (launches_.lines + launches_.requeues + launches_.drains > 0) fleet.launches = launches_;
    return fleet;
}

// Any line under a node's label may be part of its log, unless the launcher says that it failed.
Fleet Sweep::fleet_of_logs(const Strings& expected) const {
    Fleet fleet;
    fleet.launches = launches_;
    fleet.skipped_lines = skipped_lines_ + reports_.size();
    HostSet accounted_for = all_labels();
    for (const std::string& host : logging_) accounted_for.add(host);
    for (const auto& [host, complaint] : complaints_) {
        fleet.missing.push_back(host);
        fleet.errors[value_or(last_lines_, host, complaint)].push_back(host);
    }
    for (const std::string& name : expected) {
        if (!accounted_for.has(name)) fleet.missing.push_back(name);
    }
    return fleet;
}

void Sweep::add_reports_to(Fleet& fleet, const Strings& expected) const {
    HostSet awaited;
    std::set<std::string> shapes;
    for (const std::string& name : expected) {
        awaited.add(name);
        shapes.insert(shape_of(name));
    }

    fleet.skipped_lines = skipped_lines_;
    HostSet answered;
    const HostSet labels = all_labels();
    const std::set<std::string> relaying = gateways();
    for (const auto& [label, node, result, cards] : reports_) {
        const std::string name =
            relaying.count(label) > 0 ? node : choose_host_name(label, node, labels, awaited);
        answered.add(label);
        if (name.empty()) {
            ++fleet.nameless;
            continue;
        }
        fleet.add_result(name, with_cards(*result, cards));
        answered.add(name);
        shapes.insert(shape_of(name));
    }

    const auto has_answered = [&](const std::string& name) {
        const bool ambiguous = contains(name, '.') && awaited.several_share(short_name(name));
        return ambiguous ? answered.has_exactly(name) : answered.has(name);
    };
    HostSet missing;
    const auto miss = [&](const std::string& name) {
        missing.add(name);
        fleet.missing.push_back(name);
    };
    for (const std::string& name : expected) {
        if (!has_answered(name) && !missing.has_exactly(name)) miss(name);
    }
    for (const auto& [label, line] : hosts_with_errors(shapes)) {
        if (has_answered(label)) continue;
        const std::string host = choose_host_name(label, "", labels, awaited);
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
}

}  // namespace ibp
