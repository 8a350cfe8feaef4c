// Adapters whose probe failed.

#include <cerrno>
#include <tuple>

#include "judge/rules.h"

namespace ibp {
namespace {

using Adapters = std::vector<const Adapter*>;

Code code_of(const Trial& trial) {
    if (trial.step == Step::uverbs) return Code::uverbs_missing;
    if (trial.step == Step::provider) return Code::provider_missing;
    if (trial.step == Step::node) {
        if (trial.error == ENOENT) return Code::device_node_missing;
        return trial.error == EACCES || trial.error == EPERM ? Code::device_denied
                                                             : Code::open_failed;
    }
    if (trial.error == EAGAIN && trial.step != Step::loopback) return Code::cgroup_limit;
    if (trial.step == Step::cq) return Code::cq_failed;
    if (trial.step == Step::mr) return Code::mr_failed;
    if (trial.step == Step::qp) return Code::qp_failed;
    return trial.step == Step::loopback ? Code::loopback_failed : Code::open_failed;
}

bool matters(const Adapter& adapter, const Census& census) {
    if (!hidden(adapter)) return counts(adapter, census);
    const auto in_reach = [](const PortView& view) {
        return view.port->active() && !hidden(*view.adapter);
    };
    return any(census.ports, [&](const PortView& view) {
        return view.adapter == &adapter && view.port->active() && census.is_needed(view, in_reach);
    });
}

Strings node_paths(const Adapters& group) {
    Strings paths;
    for (const Adapter* adapter : group) {
        if (!contains(paths, adapter->node.path)) paths.push_back(adapter->node.path);
    }
    return paths;
}

void explain_missing_nodes(const Adapters& group, const std::string& names, Finding& finding) {
    finding.message = "there is no " + in_words(node_paths(group)) + " for " + names;
    finding.remedy = by_administrator(
        "pass /dev/infiniband into the container (Docker: `--device=/dev/infiniband`), or on a "
        "host make the node",
        {"mkdir -p /dev/infiniband"});
    for (const Adapter* adapter : group) {
        const Strings numbers = split(keep_characters(adapter->node.numbers, ":"), ':');
        finding.remedy.commands.push_back("mknod -m 666 " + shell_word(adapter->node.path) + " c " +
                                          join(numbers, " "));
    }
}

void explain_denial(const Adapters& group, const std::string& names, Finding& finding) {
    const DeviceNode& node = group[0]->node;
    const Strings paths = node_paths(group);
    finding.message = "this user may not open " + in_words(paths) + ", so cannot use " + names;
    const bool folder = node.path == "/dev/infiniband";
    if (group[0]->trial.error == EPERM) {
        finding.cause = "a device cgroup denies it";
        finding.remedy = by_administrator(
            "give the job the device: in gres.conf or cgroup.conf for Slurm, with `--device` for a "
            "container");
    } else if (!folder && node.mode == 0666) {
        finding.cause = "its mode allows it, so a nodev mount or a security module denies it";
        finding.remedy = by_administrator("look at `findmnt -T " + shell_word(node.path) +
                                          "` and at the audit log");
    } else {
        const auto digit = [&](int shift) { return std::to_string((node.mode >> shift) & 7); };
        finding.cause = "the mode is " + digit(6) + digit(3) + digit(0) + ", with owner " +
                        std::to_string(node.owner) + " and group " + std::to_string(node.group);
        finding.remedy = by_administrator(
            "open it to all users, and install rdma-core's udev rules so that it stays open");
        for (const std::string& path : paths) {
            finding.remedy.commands.push_back((folder ? "chmod 755 " : "chmod 666 ") +
                                              shell_word(path));
        }
    }
}

Finding explain(const Adapters& group) {
    Strings list;
    for (const Adapter* adapter : group) list.push_back(adapter->name);
    const std::string names = in_words(list);
    const Trial& trial = group[0]->trial;
    const std::string why = trial.error != 0       ? error_text(trial.error)
                            : trial.detail.empty() ? "no reason given"
                                                   : trial.detail;
    Finding finding{code_of(trial), join(list, ","),
                    trial.action + " failed on " + names + ": " + why,
                    by_administrator("look for the driver's own message in `dmesg`; then reload "
                                     "the driver or reset the adapter")};

    const std::string& driver = group[0]->hardware.driver;
    if (finding.code == Code::device_node_missing) {
        explain_missing_nodes(group, names, finding);
    } else if (finding.code == Code::device_denied) {
        explain_denial(group, names, finding);
    } else if (finding.code == Code::uverbs_missing) {
        finding.message = "the kernel offers programs no way to " + names +
                          ": there is no entry in /sys/class/infiniband_verbs";
        finding.remedy = by_administrator("load the module, and list it in /etc/modules-load.d",
                                          {"modprobe ib_uverbs"});
    } else if (finding.code == Code::provider_missing) {
        finding.message = "libibverbs has no provider for " + names +
                          (driver.empty() ? "" : " (driver " + driver + ")") +
                          ", or one too old for this kernel";
        finding.remedy = by_administrator(
            "install or upgrade the package ibverbs-providers (Debian) or libibverbs (RHEL), "
            "inside the container if there is one");
    } else if (finding.code == Code::cgroup_limit) {
        finding.cause = "the job's rdma cgroup has reached its limit";
        finding.remedy = by_administrator(
            "raise hca_handle and hca_object in rdma.max of the job's cgroup and of those above "
            "it");
    }
    return finding;
}

void judge_library(const Evidence& evidence, Findings& findings) {
    const auto active = [](const PortView& view) { return view.counts && view.port->active(); };
    if (evidence.survey.host.library_error.empty()) return;
    findings.push_back(note_unless(
        any(evidence.census.ports, active),
        {Code::library_missing, "libibverbs.so.1",
         "libibverbs, which every RDMA program needs, cannot be loaded",
         by_administrator("install the packages libibverbs1 and ibverbs-providers (Debian) or "
                          "libibverbs (RHEL), inside the container if there is one"),
         evidence.survey.host.library_error}));
}

}  // namespace

bool counts(const Adapter& adapter, const Census& census) {
    return adapter.ports.empty() || any(census.ports, [&](const PortView& view) {
               return view.adapter == &adapter && view.counts && view.port->active();
           });
}

void judge_adapters(const Evidence& evidence, Findings& findings) {
    judge_library(evidence, findings);
    Adapters failed;
    for (const Adapter& adapter : evidence.survey.adapters) {
        const Trial& trial = adapter.trial;
        if (trial.state == Trial::State::failed && trial.step != Step::library &&
            !stopped_by_limit(trial, evidence.facts)) {
            failed.push_back(&adapter);
        }
    }
    const auto fault_of = [&](const Adapter* adapter) {
        const Trial& trial = adapter->trial;
        const bool by_path =
            code_of(trial) == Code::device_denied || code_of(trial) == Code::device_node_missing;
        return std::make_tuple(matters(*adapter, evidence.census), trial.step, trial.error,
                               trial.detail, adapter->node.mode, by_path ? "" : trial.action,
                               trial.step == Step::provider ? adapter->hardware.driver : "");
    };
    for (const Adapters& group : group_by(failed, fault_of)) {
        findings.push_back(note_unless(matters(*group[0], evidence.census), explain(group)));
    }
}

}  // namespace ibp
