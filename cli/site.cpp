#include "commands.h"
#include "console.h"
#include "model/capture.h"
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
    SettingsSources sources{options.node.empty() ? host_name() : options.node, options.settings,
                            flags_name, geteuid() == 0};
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
    for (Word& word : sources.arguments) {
        if (word.key == "config" && !starts_with(word.value.value_or(""), "/")) {
            word.value = real_path(".") + "/" + word.value.value_or("");
        }
    }
    site.configuration = load_settings(sources);

    // Slurm's name for the node is the one that --exclude takes.
    if (options.node.empty() && site.is_this_host()) {
        site.node = environment_value("SLURMD_NODENAME");
    }
    site.full_host = sources.host;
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
