// Adapters whose probe failed, hung or died.

#include <cerrno>
#include <tuple>

#include "judge/rules.h"

namespace ibp {
namespace {

using Adapters = std::vector<const Adapter*>;

Strings adapter_names(const Adapters& group) { return mapped(group, &Adapter::name); }

// In words that can follow "while": "creating the second completion queue (512 entries)".
std::string describe_last_step(const Adapter& adapter) {
    constexpr std::array ordinals{"a", "the first", "the second", "the third", "the fourth"};
    const Trial& trial = adapter.trial;
    const auto nth = static_cast<std::size_t>(trial.nth);
    switch (trial.step) {
        case Step::queued:
            return "starting";
        case Step::sysfs:
        case Step::uverbs:
            return "reading its files in /sys";
        case Step::node:
            return "opening " + adapter.node.path;
        case Step::library:
        case Step::list:
        case Step::provider:
            return "getting the list of devices from libibverbs";
        case Step::open:
            return "opening the device";
        case Step::cq:
            return std::string("creating ") + ordinals.at(nth < ordinals.size() ? nth : 0) +
                   " completion queue (" + std::to_string(trial.amount) + " entries)";
        case Step::mr:
            return "registering " + describe_size(Limit{static_cast<rlim_t>(trial.amount)}) +
                   (trial.nth > 1 ? " more" : " of memory");
        case Step::qp:
            return "creating a queue pair";
        case Step::loopback:
            return "sending a message to itself";
        case Step::close:
            break;
    }
    return "closing the device";
}

Code code_of(const Adapter& adapter) {
    const Trial& trial = adapter.trial;
    if (trial.step == Step::uverbs) return Code::uverbs_missing;
    if (trial.step == Step::provider) return Code::provider_missing;
    if (trial.step == Step::node) {
        if (trial.error == ENOENT) return Code::device_node_missing;
        return trial.error == EACCES || trial.error == EPERM ? Code::device_denied
                                                             : Code::open_failed;
    }
    if (trial.step == Step::loopback) return Code::loopback_failed;
    if (!adapter.exhausted_cgroup.empty()) return Code::cgroup_limit;
    if (trial.step == Step::cq) return Code::cq_failed;
    if (trial.step == Step::mr) return Code::mr_failed;
    return trial.step == Step::qp ? Code::qp_failed : Code::open_failed;
}

// NCCL and UCX pass over a device that libibverbs cannot list or open. That costs a job nothing if
// the device is a server's own NIC, which is far slower than the rails or is the front end.
bool is_passed_over(const Adapter& adapter, const Census& census) {
    const Step step = adapter.trial.step;
    const Shortfall shortfall = census.shortfall(&PortView::usable);
    const auto is_a_rail = [&](const PortView& view) {
        const auto outclasses = [&](const PortView& other) {
            const bool alike =
                step == Step::open && other.adapter->hardware.driver == adapter.hardware.driver;
            return other.serves() && !other.front_end && !other.port->lacks_address &&
                   ((view.port->rate > 0 && 2 * view.port->rate < other.port->rate) ||
                    (!alike && (view.front_end || view.port->lacks_address)));
        };
        return view.adapter == &adapter && view.active() &&
               (!view.ethernet() || shortfall.needs(view) || !any(census.ports, outclasses));
    };
    return (step == Step::provider || step == Step::open) && !adapter.ports.empty() &&
           !any(census.ports, is_a_rail);
}

// A hidden device matters only while the job is short of ports.
bool matters(const Adapter& adapter, const Census& census) {
    if (!hidden(adapter)) return census.counts(adapter) && !is_passed_over(adapter, census);
    // Where a scheduler hands adapters out, the settings describe the node and not the job's share.
    const bool has_some =
        any(census.ports, [](const PortView& view) { return view.counts && view.in_reach(); });
    const Shortfall shortfall = census.shortfall([&](const PortView& view) {
        return view.in_reach() || (has_some && view.active() && withheld(*view.adapter));
    });
    return any(census.ports, [&](const PortView& view) {
        return view.adapter == &adapter && view.active() && shortfall.needs(view);
    });
}

Strings node_paths(const Adapters& group) {
    Strings paths;
    for (const Adapter* adapter : group) add_once(paths, adapter->node.path);
    return paths;
}

Remedy supply_nodes(const Adapters& group, bool container) {
    if (container) {
        const std::string& path = group[0]->node.path;
        const std::string device = starts_with(path, "/dev/infiniband/") ? "/dev/infiniband" : path;
        return by_user("pass " + device + " into the container (Docker: `--device=" + device +
                       "`; Apptainer: `--bind " + device + "`)");
    }
    Remedy remedy = by_administrator(
        "create the device file, and find out why udev did not; if the job runs in a container, "
        "pass the device into it",
        {"mkdir -p /dev/infiniband"});
    for (const Adapter* adapter : group) {
        const Strings numbers = split(keep_characters(adapter->node.numbers, ":"), ':');
        if (numbers.size() != 2) return by_administrator(remedy.text);
        remedy.commands.push_back("mknod -m 666 " + shell_word(adapter->node.path) + " c " +
                                  join(numbers, " "));
    }
    return remedy;
}

std::string where_to_install(const Facts& facts) {
    return facts.container ? ", inside the container" : "";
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

Finding explain(const Adapters& group, const Facts& facts) {
    const Adapter& first = *group[0];
    const std::string names = in_words(adapter_names(group));
    const Trial& trial = first.trial;
    const std::string why = trial.error != 0       ? error_text(trial.error)
                            : trial.detail.empty() ? "no reason given"
                                                   : trial.detail;
    Finding finding{code_of(first),
                    {Subject::adapters, adapter_names(group)},
                    describe_last_step(first) + " failed on " + names + ": " + why,
                    by_administrator("look for the driver's own message in `dmesg`; then reload "
                                     "the driver or reset the adapter")};

    const std::string& driver = first.hardware.driver;
    if (finding.code == Code::device_node_missing) {
        finding.message = "there is no " + in_words(node_paths(group)) + " for " + names;
        finding.remedy = supply_nodes(group, facts.container);
    } else if (finding.code == Code::device_denied) {
        explain_denial(group, names, finding);
    } else if (finding.code == Code::uverbs_missing) {
        finding.message =
            "programs cannot use " + names + ": there is no entry in /sys/class/infiniband_verbs";
        finding.remedy = by_administrator("load the module, and list it in /etc/modules-load.d",
                                          {"modprobe ib_uverbs"});
    } else if (finding.code == Code::provider_missing) {
        finding.message = "libibverbs has no provider for " + names +
                          (driver.empty() ? "" : " (driver " + driver + ")") +
                          ", or one too old for this kernel";
        finding.remedy = by_administrator(
            "install or upgrade the package ibverbs-providers (Debian) or libibverbs (RHEL)" +
            where_to_install(facts));
    } else if (finding.code == Code::cgroup_limit) {
        finding.cause = "the job's rdma cgroup has reached its limit";
        finding.remedy =
            by_administrator("raise hca_handle and hca_object in " + first.exhausted_cgroup);
    } else if (stopped_by_limit(first, facts)) {
        finding.cause =
            "locked memory is limited to " + describe_size(facts.limits.value_or(Limits()).memlock);
        finding.remedy = by_administrator(
            "raise the limit; to see where it came from, take memlock-low out of ignore=");
    } else if (trial.error == EAGAIN) {
        finding.cause = "no rdma cgroup that the job can see has reached its limit";
    }
    return finding;
}

void judge_library(const Evidence& evidence, Findings& findings) {
    if (evidence.survey.host.library_error.empty()) return;
    findings.push_back(note_unless(
        any(evidence.census.ports, &PortView::counts_and_is_active),
        {Code::library_missing, about_file("libibverbs.so.1"),
         "libibverbs, which every RDMA program needs, cannot be loaded",
         by_administrator("install the packages libibverbs1 and ibverbs-providers (Debian) or "
                          "libibverbs (RHEL)" +
                          where_to_install(evidence.facts)),
         evidence.survey.host.library_error}));
}

Finding unfinished(const Evidence& evidence, const Subject& subject, const std::string& doing,
                   const std::string& ending) {
    std::string cause = ending.empty() ? evidence.survey.failure : ending;
    if (cause.empty()) cause = "ended without an answer";
    return unfinished_probe(subject, doing,
                            ending.empty() && evidence.survey.timed_out ? "" : cause,
                            evidence.facts.time_allowed);
}

}  // namespace

void judge_adapters(const Evidence& evidence, Findings& findings) {
    judge_library(evidence, findings);
    Adapters failed;
    for (const Adapter& adapter : evidence.survey.adapters) {
        // Those have findings of their own, which name the root cause.
        const bool by_library = adapter.trial.step == Step::library;
        const bool by_limit = stopped_by_limit(adapter, evidence.facts) &&
                              !evidence.settings.ignores(Code::memlock_low);
        if (adapter.trial.state == Trial::State::failed && !by_library && !by_limit) {
            failed.push_back(&adapter);
        }
    }
    const auto fault_of = [&](const Adapter* adapter) {
        const Trial& trial = adapter->trial;
        const Code code = code_of(*adapter);
        const bool by_path = code == Code::device_denied || code == Code::device_node_missing;
        return std::make_tuple(matters(*adapter, evidence.census), code, trial.error, trial.detail,
                               adapter->node.mode, adapter->exhausted_cgroup,
                               by_path ? "" : describe_last_step(*adapter),
                               code == Code::provider_missing ? adapter->hardware.driver : "");
    };
    for (const Adapters& group : group_by(failed, fault_of)) {
        findings.push_back(
            note_unless(matters(*group[0], evidence.census), explain(group, evidence.facts)));
    }
}

void judge_unfinished(const Evidence& evidence, Findings& findings) {
    const Survey& survey = evidence.survey;
    Adapters stuck;
    bool unreached = false;
    for (const Adapter& adapter : survey.adapters) {
        if (adapter.skipped != Adapter::Skipped::no) continue;
        if (adapter.trial.state != Trial::State::running) continue;
        if (adapter.trial.step == Step::queued && adapter.ending.empty()) {
            unreached = true;
        } else {
            stuck.push_back(&adapter);
        }
    }
    const auto fault_of = [&](const Adapter* adapter) {
        return std::make_tuple(evidence.census.counts(*adapter), describe_last_step(*adapter),
                               adapter->ending);
    };
    for (const auto& group : group_by(stuck, fault_of)) {
        const Adapter& first = *group[0];
        const Strings names = adapter_names(group);
        findings.push_back(note_unless(
            evidence.census.counts(first),
            unfinished(evidence, {Subject::adapters, names},
                       describe_last_step(first) + " on " + in_words(names), first.ending)));
    }

    // An adapter can also fail, and then hang or crash while it is closed. The failure says enough.
    const bool all_answered = !survey.adapters.empty() && survey.stage == Stage::adapters;
    if (unreached || (!survey.finished() && !all_answered)) {
        // Each Stage up to `adapters`, in words that can follow "while".
        constexpr std::array doing{"starting", "looking up the user", "listing the devices",
                                   "loading libibverbs and its providers", "trying the adapters"};
        const auto stage = static_cast<std::size_t>(std::min(survey.stage, Stage::adapters));
        findings.push_back(unfinished(evidence, about_probe(), doing.at(stage), ""));
    }
}

}  // namespace ibp
