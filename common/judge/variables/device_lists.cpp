// A job's list of devices, whichever library's, against the node's ports.

#include "judge/variables/environment.h"

namespace ibp {
namespace {

JobPorts named_by(const JobReview& job, const Selection& list, const std::string& item) {
    return filtered(job.ports, [&](const JobPort& port) {
        return !item.empty() && list.matches(item, port.adapter->name, port.port->number);
    });
}

std::string why_misread(const std::string& item) {
    const bool sign = item[0] == '^' || item[0] == '=';
    return "`" + excerpt(item) + "` is taken as a name, " +
           (sign ? "since `" + item.substr(0, 1) + "` has no meaning at that place"
                 : "with its spaces and quotes");
}

std::string why_not_working(const JobPort& port) {
    if (port.state == JobPort::State::down) return port.name() + " is " + port.port->state;
    if (port.state == JobPort::State::hidden) return port.name() + " is hidden from this job";
    return port.name() + " has no GID" + (port.port->lacks_gid_table ? "" : " with an IP address");
}

// Empty if nothing is wrong with it.
std::string fault_of_item(const JobReview& job, const DeviceList& list, const std::string& item) {
    const Selection& selection = list.selection;
    const std::string meant = without_strays(item);
    const auto picked = [&](const JobPort& port) { return port.is_picked_by(selection); };
    if (selection.excludes) {
        const bool misread = meant != item && any(named_by(job, selection, meant), picked);
        return misread ? why_misread(item) : "";
    }
    const JobPorts named = named_by(job, selection, item);
    if (any(named, &JobPort::may_work) || contains(list.not_ports, item)) return "";
    if (!named.empty()) return why_not_working(named[0]);
    if (meant != item) return why_misread(item);
    return job.lost_an_adapter ? "" : "there is no " + excerpt(item);
}

// The working ports that the list was meant to pick, or else all that count.
JobPorts ports_meant_by(const JobReview& job, const Selection& given) {
    Selection wanted{{}, given.match};
    Selection unwanted{{}, given.match};
    for (const Strings* items : {&given.items, &given.unread}) {
        for (const std::string& item : *items) {
            const bool out = given.excludes || contains(item, '^');
            const std::string meant = without_strays(item);
            if (!meant.empty()) (out ? unwanted : wanted).items.push_back(meant);
        }
    }
    wanted.everything = wanted.items.empty();
    unwanted.excludes = true;
    const auto is_kept = [&](const JobPort& port) { return port.is_picked_by(unwanted); };
    const JobPorts meant = filtered(job.used_under(wanted), is_kept);
    return advisable(meant.empty() ? job.working_ports() : meant);
}

}  // namespace

std::string why_list_is_misread(const Selection& list) {
    for (const std::string& item : list.items) {
        if (without_strays(item) != item) return ": " + why_misread(item);
    }
    return "";
}

void judge_device_list(JobReview& job, const DeviceList& list) {
    // Without a working port the fault is the node's, whatever the list says.
    if (!job.has_port(&JobPort::works)) return;

    Selection effective = list.selection;
    effective.items.clear();
    Strings reasons;
    if (!effective.unread.empty()) {
        reasons = {"only its first " + counted(list.selection.items.size(), "name") + " are read"};
    }
    for (const std::string& item : list.selection.items) {
        const std::string why_void = list.why_void ? list.why_void(item) : "";
        const std::string fault = why_void.empty() ? fault_of_item(job, list, item) : why_void;
        if (!fault.empty()) add_once(reasons, fault);
        if (why_void.empty()) effective.items.push_back(item);
    }
    bool leaves_a_port = false;
    for (const JobPort& port : job.ports) {
        if (!port.is_picked_by(effective)) continue;
        leaves_a_port = leaves_a_port || port.may_work();
        if (list.takes_ports_without_gid && port.state == JobPort::State::no_gid) {
            add_once(reasons, why_not_working(port));
        }
    }
    const JobPorts used = job.used_under(effective);
    const Strings kept = names_of(without_link_local(used));
    for (const JobPort& port : used) {
        if (!list.takes_ports_without_gid || contains(kept, port.name())) continue;
        reasons.push_back(port.name() + " has only the link-local " + port.port->address());
    }
    if (reasons.empty() && (leaves_a_port || job.lost_an_adapter)) return;

    std::string harm = effective.everything
                           ? "lets " + list.library + " pick a port that cannot carry the job"
                           : "is only partly right for this node";
    if (!leaves_a_port) harm = "leaves " + list.library + " no active RDMA port";
    job.warn(leaves_a_port ? Code::env_no_such_device : Code::env_disables_rdma, list.variable,
             harm + (reasons.empty() ? "" : ": " + in_words(reasons, "; ", 4)),
             {list.spell(ports_meant_by(job, list.selection))});
}

}  // namespace ibp
