#include "commands.h"
#include "console.h"
#include "os/tree.h"

namespace ibp {
namespace {

constexpr const char* flags_name = "command line";

std::string captured_host(const std::string& sysroot) {
    for (const char* path : {"/proc/sys/kernel/hostname", "/etc/hostname"}) {
        std::string name(trim(lines_of(read_file(Tree(sysroot).locate(path), 4096).text)[0]));
        if (!name.empty()) return name;
    }
    return base_name(sysroot);
}

}  // namespace

std::optional<Site> open_site(const Options& options, bool needs_valid_file) {
    Site site;
    SettingsSources sources{options.node.empty() ? host_name() : options.node, options.settings,
                            flags_name, geteuid() == 0};
    if (!options.sysroot.empty()) {
        site.sysroot = real_path(options.sysroot);
        if (site.sysroot.empty() || !exists(site.sysroot + "/sys/.")) {
            complain("--sysroot: " + printable(options.sysroot) +
                     " is no folder with a sys/ in it");
            return std::nullopt;
        }
        if (options.node.empty()) sources.host = captured_host(site.sysroot);
        sources.default_path = Tree(site.sysroot).locate(default_settings_path);
        sources.only_roots_file = false;  // nothing is done on a capture's word
    }
    for (Word& word : sources.arguments) {
        if (word.key == "config" && !starts_with(word.value.value_or(""), "/")) {
            word.value = real_path(".") + "/" + word.value.value_or("");
        }
    }
    site.configuration = load_settings(sources);

    // Slurm's name for the node is the one that --exclude takes.
    const bool here = options.node.empty() && site.sysroot.empty();
    site.node = here ? environment_value("SLURMD_NODENAME") : "";
    site.host = short_name(sources.host);
    if (site.node.empty()) site.node = site.host;

    std::vector<Problem> problems = site.configuration.problems;
    if (options.subcommand == "config") {
        const std::vector<Problem>& elsewhere = site.configuration.problems_elsewhere;
        problems.insert(problems.end(), elsewhere.begin(), elsewhere.end());
    }
    bool good = true;
    for (const Problem& problem : problems) {
        if (!needs_valid_file && problem.where != flags_name) continue;
        complain(problem.where + ": " + problem.what);
        good = false;
    }
    return good ? std::optional(site) : std::nullopt;
}

}  // namespace ibp
