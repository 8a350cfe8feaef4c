#include "launch/answer/image.h"

namespace ibp {
namespace {

bool is_of_software(const Finding& finding) { return is_of_libibverbs(finding.code); }

bool is_of_the_job(const Finding& finding) { return scope_of(finding.code) == Scope::job; }

bool is_fault_of_node(const Finding& finding) {
    return !is_of_the_job(finding) && refuses(Mode::strict, finding);
}

// A probe that was late anywhere else may only have been reading a slow image.
bool hung_in_a_driver(const Finding& finding) {
    return finding.code == Code::probe_timeout && finding.subject.kind == Subject::adapters;
}

bool takes_libibverbs_to_find(const Finding& finding) {
    constexpr std::array codes{Code::memlock_low,    Code::cgroup_limit, Code::open_failed,
                               Code::cq_failed,      Code::mr_failed,    Code::qp_failed,
                               Code::loopback_failed};
    return hung_in_a_driver(finding) || contains(codes, finding.code);
}

Finding as_setting_of_image(Finding finding) {
    if (finding.subject.kind != Subject::variable) return finding;
    Remedy& fix = finding.remedy;
    fix.text = fix.who == "administrator" ? "in the image, " + fix.text
                                          : fix.text + "; if the image sets it, correct it there";
    fix.who = "user";
    return finding;
}

Remedy mend_image(Code code) {
    if (code == Code::device_node_missing) {
        return by_user("add --container-mounts=/dev/infiniband:/dev/infiniband");
    }
    constexpr std::array of_sysfs{Code::no_adapter, Code::driver_missing, Code::uverbs_missing,
                                  Code::too_few_ports};
    if (contains(of_sysfs, code)) {
        return by_user(
            "set MELLANOX_VISIBLE_DEVICES=all, and mount nothing over /sys/class/infiniband");
    }
    const std::string install =
        code == Code::library_missing ? "install libibverbs1 and" : "install or upgrade";
    return by_user(install +
                   " ibverbs-providers (Debian, Ubuntu) or libibverbs (RHEL) in the image");
}

// The node's faults as the host has them, and the job's settings as the image has them.
Findings combined(const Findings& image, const Findings& host, bool host_lacks_software) {
    Findings all = filtered(host, [&](const Finding& finding) {
        // The image's own list of devices may leave out a dead rail.
        const bool unused = finding.code == Code::port_down && !has(image, Code::port_down);
        return !is_of_the_job(finding) && !is_of_software(finding) && !unused;
    });
    for (Finding& finding : all) {
        // The container's user namespace hides who owns the device file.
        finding.cause = finding.cause.substr(0, finding.cause.find(", with owner"));
    }
    for (const Finding& finding : image) {
        if (is_of_the_job(finding)) all.push_back(as_setting_of_image(finding));
        if (host_lacks_software && takes_libibverbs_to_find(finding) && !has(host, finding.code)) {
            all.push_back(finding);
        }
    }
    return all;
}

}  // namespace

bool lacks_software(const Answer& answer) { return any(answer.under_strict, is_of_software); }

Answer without_software(Answer host) {
    host.leaves_software_to_images = lacks_software(host);
    host.remove_findings(is_of_software);
    return host;
}

bool calls_for_the_host(const Answer& image) { return any(image.under_strict, is_fault_of_node); }

bool is_conclusive(const Answer& image, const Answer& host) {
    return !has(image.under_strict, Severity::unknown) ||
           (lacks_software(host) && any(image.under_strict, hung_in_a_driver));
}

Answer for_unseen_image(Answer host, const Strings& variables) {
    host.remove_findings([&](const Finding& finding) {
        const auto sets_it = [&](auto& entry) {
            return starts_with(entry, finding.subject.text() + "=");
        };
        return finding.subject.kind == Subject::variable && !any(variables, sets_it);
    });
    return without_software(host);
}

Answer for_image(const Answer& image, const Answer& host, const Plan& plan, bool several_nodes) {
    Answer answer = host;
    answer.findings = combined(image.findings, host.findings, lacks_software(host));
    answer.under_strict = combined(image.under_strict, host.under_strict, lacks_software(host));
    if (!several_nodes || plan.settings().ignores(Code::container_no_rdma)) return answer;

    // A container that was given some of the adapters has what it asked for.
    bool unexplained = image.usable_ports == 0 && !calls_for_the_host(answer);
    // Without libibverbs, only `strict` takes a RoCE port for more than an ordinary NIC.
    for (const Finding& seen : host.usable_ports > 0 ? image.under_strict : image.findings) {
        if (!is_fault_of_node(seen) || (!is_of_software(seen) && !unexplained)) continue;
        if (!is_of_software(seen)) unexplained = false;
        const Finding finding{Code::container_no_rdma, seen.subject,
                              "the container cannot use this node's RDMA: inside it, " +
                                  replaced(seen.message, "this node has", "there is"),
                              mend_image(seen.code), seen.cause};
        answer.findings.push_back(finding);
        if (refuses(plan, finding)) answer.under_strict.push_back(finding);
    }
    return answer;
}

}  // namespace ibp
