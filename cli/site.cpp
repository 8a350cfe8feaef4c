#include "site.h"

#include "limits/origin.h"
#include "model/capture.h"
#include "model/keyed.h"
#include "os/tree.h"
#include "probe/privileged/pci_config.h"
#include "probe/probe.h"

namespace ibp {
namespace {

std::string captured_host(const std::string& sysroot) {
    for (const char* path : {"/proc/sys/kernel/hostname", "/etc/hostname"}) {
        std::string name(trim(lines_of(read_file(Tree(sysroot).locate(path), 4096).text)[0]));
        if (!name.empty()) return name;
    }
    return base_name(sysroot);
}

// Nothing, after saying why, if it is no capture. It may be a pipe.
std::optional<Capture> open_capture(const std::string& path) {
    const FileText file = read_stream(path == "-" ? "/dev/stdin" : path, max_capture_bytes);
    std::string why = file.error == EFBIG ? "is larger than 8 MiB, so it is not a capture"
                                          : "cannot be read: " + error_text(file.error);
    try {
        if (file.error == 0) return read_capture(file.text);
    } catch (const std::runtime_error& error) {
        why = error.what();
    }
    complain("--from: " + printable(path) + " " + why);
    return std::nullopt;
}

}  // namespace

std::optional<Site> open_site(const Options& options, bool needs_valid_file) {
    Site site;
    SettingsSources sources = sources_of(options);
    if (!options.sysroot.empty()) {
        site.sysroot = real_path(options.sysroot);
        if (site.sysroot.empty() || !exists(site.sysroot + "/sys/.")) {
            complain("--sysroot: " + printable(options.sysroot) +
                     " is not a folder with a sys/ in it");
            return std::nullopt;
        }
        if (options.node.empty()) sources.host = captured_host(site.sysroot);
        sources.default_path = Tree(site.sysroot).locate(default_settings_path);
        sources.only_roots_file = false;  // nothing is done on a capture's word
    }
    if (options.from) {
        auto capture = open_capture(*options.from);
        if (!capture) return std::nullopt;
        site.node = capture->node;
        site.captured = std::move(capture->facts);
        sources.host = capture->host;
        sources.only_roots_file = false;
    }
    const auto configuration = load_or_complain(sources, options, needs_valid_file);
    if (!configuration) return std::nullopt;
    site.configuration = *configuration;
    site.host = sources.host;
    if (options.node.empty() && site.is_this_host()) site.node = node_name();
    if (site.node.empty()) site.node = short_name(site.host);
    return site;
}

Report check_site(const Site& site, bool asked, bool strict) {
    Plan plan{site.configuration, Mode::strict};
    plan.checks = !probe_in_doubt(site.configuration);
    if (site.captured) {
        return {plan, *site.captured, judge(*site.captured, site.configuration, strict)};
    }
    const Settings& settings = plan.settings();
    const Deadline deadline(settings.timeout);
    const Deadline for_pci(settings.timeout / 4);
    const Tree tree(site.sysroot);
    ProbeOptions options{site.sysroot, tree.live(), asked, asked};
    std::optional<Limits> limits;
    if (tree.live()) limits = raise_own_limits(settings, false);
    if (asked && plan.probes(limits)) {
        const auto locate = [&](const std::string& path) { return tree.locate(path); };
        const std::string pci = tree.live()
                                    ? read_own_pci_config(settings.ignore_devices, for_pci)
                                    : read_pci_config(locate, settings.ignore_devices, for_pci);
        options.pci = keyed::parse<PciConfig>(pci).value_or(PciConfig());
    }
    const Facts facts = gather(plan, limits, options, deadline);
    return {plan, facts, judge(facts, site.configuration, strict)};
}

}  // namespace ibp
