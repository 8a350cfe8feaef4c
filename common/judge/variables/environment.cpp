#include "judge/variables/environment.h"

namespace ibp {
namespace {

bool is_blamed_in(const Findings& findings, const PortView& view) {
    return any(findings, [&](const Finding& finding) {
        const Subject& subject = finding.subject;
        return finding.severity != Severity::note &&
               (subject.kind == Subject::ports ? contains(subject.names, view.name())
                                               : subject.is_about(view.adapter->name));
    });
}

JobPort::State state_for_a_job(const PortView& view, const Facts& facts, const Findings& findings) {
    using State = JobPort::State;
    const Adapter& adapter = *view.adapter;
    if (view.usable() && !view.port->lacks_address) return State::works;
    if (view.port->state.empty() || is_blamed_in(findings, view)) return State::excused;
    if (!view.active()) return State::down;
    // The probe opens no adapter that lacks GID tables, and only looks for its device node.
    const bool lacks_node = facts.limits && adapter.trial.state == Trial::State::passed &&
                            adapter.trial.step == Step::sysfs && adapter.node.path.empty();
    if (hidden(adapter) || lacks_node) return State::hidden;
    return adapter.trial.state == Trial::State::passed ? State::no_gid : State::excused;
}

bool tells_of_a_lost_adapter(const Finding& finding) {
    return finding.severity != Severity::note &&
           (finding.code == Code::too_few_ports || finding.code == Code::driver_missing);
}

Remedy remedy_by(const Assignment& variable, const Advice& advice, const std::string& unless) {
    const std::string set = "export " + variable.name + "=" + shell_word(advice.value);
    const std::string line = variable.name + "=" + advice.value;
    if (variable.file.empty()) {
        return advice.is_default ? by_user(unless + "unset it", {"unset " + variable.name})
                                 : by_user(unless + "set " + line, {set});
    }
    const std::string place = "line " + std::to_string(variable.line) + " of " + variable.file;
    const std::string edit =
        advice.is_default ? "remove " + place : "change " + place + " to " + line;
    const auto by = starts_with(variable.file, "/etc/") ? by_administrator : by_user;
    return by(unless + edit + "; until then, a job can override it", {set});
}

}  // namespace

JobReview::JobReview(const Evidence& evidence, Findings& all)
    : facts(evidence.survey.job),
      settings(settings_of_job(evidence.facts)),
      asked(evidence.facts.asked),
      asked_on_a_gpu_node(asked && facts.has_gpu),
      lost_an_adapter(any(all, tells_of_a_lost_adapter)),
      findings(all) {
    for (const PortView& view : evidence.census.every_port()) {
        ports.push_back({view, state_for_a_job(view, evidence.facts, findings)});
    }
    // An adapter that was skipped or not read may have any port.
    static const Port unknown;
    for (const Adapter& adapter : evidence.survey.adapters) {
        if (adapter.ports.empty()) ports.push_back({{&adapter, &unknown}});
    }
}

JobPorts JobReview::used_under(const Selection& list) const {
    const bool by_name = !list.excludes && !list.everything;
    return filtered(ports, [&](const JobPort& port) {
        return port.works() && (port.counts || by_name) && port.is_picked_by(list);
    });
}

bool JobReview::has_port(const std::function<bool(const JobPort&)>& test) const {
    return any(ports,
               [&](const JobPort& port) { return port.counts && port.may_work() && test(port); });
}

bool JobReview::may_use(Library library) const {
    return contains(libraries_shown(settings, facts.has_gpu), library) ||
           (asked && libraries_shown(settings, false).empty());
}

void JobReview::warn(Code code, const Assignment& variable, const std::string& harm,
                     const Advice& advice) {
    const bool unset = !settings.has(variable.name);
    findings.push_back(
        {code, about_variable(variable.name),
         (unset ? variable.name + " is not set, which" : describe(variable)) + " " + harm,
         remedy_by(variable, advice,
                   code == Code::env_disables_rdma ? "unless that is meant, " : "")});
}

void judge_environment(const Evidence& evidence, Findings& findings) {
    JobReview job(evidence, findings);
    for (const auto rules : {judge_nccl, judge_nvshmem, judge_ucx, judge_libfabric, judge_open_mpi,
                             judge_mvapich, judge_gloo}) {
        rules(job);
    }
}

// The node's network interfaces, as the rules of several libraries look at them.

bool has_interface(const JobFacts& facts, const std::string& interface) {
    return any(facts.addresses, [&](auto& entry) { return entry.interface == interface; });
}

bool has_address(const JobFacts& facts, const std::string& interface) {
    return any(facts.addresses, [&](const InterfaceAddress& entry) {
        return entry.interface == interface && !entry.address.empty();
    });
}

std::string first_interface(const std::vector<InterfaceAddress>& addresses, const char* otherwise) {
    for (const char* list : {"ib", otherwise}) {
        const Selection preferred = nccl_interfaces(list);
        for (const InterfaceAddress& entry : addresses) {
            if (preferred.picks(entry.interface)) return entry.interface;
        }
    }
    return "";
}

std::string best_interface(const std::vector<InterfaceAddress>& addresses) {
    const auto leads_out = [](auto& entry) { return entry.running && is_routable(entry.address); };
    return first_interface(filtered(addresses, leads_out),
                           "^lo,docker,virbr,br-,veth,cni,flannel,usb");
}

std::string why_unusable(const JobFacts& facts, const Strings& interfaces) {
    Strings reasons;
    for (const std::string& name : interfaces) {
        const char* lack =
            has_address(facts, name) ? " has no suitable address" : " has no IP address";
        reasons.push_back(has_interface(facts, name)
                              ? name + lack
                              : "there is no interface `" + excerpt(name) + "`");
    }
    return in_words(reasons, "; ", 4);
}

}  // namespace ibp
