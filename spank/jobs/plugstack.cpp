#include "jobs/plugstack.h"

#include <glob.h>

#include <cerrno>
#include <stdexcept>

namespace ibp {
namespace {

struct SlurmLine {
    Strings words;
    std::string file;
};
using SlurmLines = std::vector<SlurmLine>;

// Slurm's two files have the same comments and the same `include`. Throws where it cannot tell.
class SlurmFiles {
public:
    explicit SlurmFiles(const Tree& tree) : tree_(tree) {}

    // Each line, with those of included files in place. Only plugstack.conf may
    // include what is not there.
    // NOLINTNEXTLINE(misc-no-recursion): files_left_ ends it
    SlurmLines lines(const std::string& path, bool may_be_absent) {
        if (--files_left_ < 0) throw std::runtime_error("too many files");
        const FileText file = read_file(tree_.locate(path), 16 << 20);
        if (file.error != 0 && !(file.error == ENOENT && may_be_absent)) {
            throw std::runtime_error("unreadable");
        }
        SlurmLines all;
        for (const std::string& line : lines_of(file.text)) {
            const Strings words = fields_of(line.substr(0, line.find('#')));
            if (words.size() < 2 || lower(words[0]) != "include") {
                if (!words.empty()) all.push_back({words, path});
                continue;
            }
            for (const std::string& included : matches(beside(path, words[1]))) {
                extend(all, lines(included, may_be_absent));
            }
        }
        return all;
    }

    static std::string beside(const std::string& file, const std::string& path) {
        return starts_with(path, "/") ? path : file.substr(0, file.rfind('/') + 1) + path;
    }

private:
    // Or the pattern itself, if there are none.
    Strings matches(const std::string& pattern) const {
        const std::string root = tree_.locate("");
        glob_t found{};
        const int error = glob((root + pattern).c_str(), GLOB_NOCHECK,
                               [](const char*, int why) { return why == ENOENT ? 0 : 1; }, &found);
        Strings paths;
        for (std::size_t i = 0; error == 0 && i < found.gl_pathc; ++i) {
            paths.emplace_back(found.gl_pathv[i] + root.size());
        }
        globfree(&found);
        if (error != 0) throw std::runtime_error("unreadable");
        return paths;
    }

    const Tree& tree_;
    int files_left_ = 256;
};

// `key` is in lower case, and its last value counts.
std::string value_in(const SlurmLines& lines, const std::string& key) {
    std::string value;
    for (const SlurmLine& each : lines) {
        const std::string line = join(each.words, "");
        if (starts_with(lower(line), key + "=")) value = replaced(after(line, "="), "\"", "");
    }
    return value;
}

std::string plugstack_of(SlurmFiles& files, const std::string& slurm_conf) {
    const std::string path = value_in(files.lines(slurm_conf, false), "plugstackconfig");
    return SlurmFiles::beside(slurm_conf, path.empty() ? "plugstack.conf" : path);
}

Strings candidates_for(const std::string& slurm_conf) {
    if (!slurm_conf.empty()) return {slurm_conf};
    return {"/run/slurm/conf/slurm.conf", "/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf"};
}

// A plugin that is named without a folder is looked for in Slurm's PluginDir.
const SlurmLine* line_that_loads(const std::string& plugin, const SlurmLines& lines,
                                 const Tree& tree) {
    return find_where(lines, [&](const SlurmLine& line) {
        const Strings& words = line.words;
        return words.size() >= 2 && base_name(words[1]) == plugin &&
               !(starts_with(words[1], "/") && tree.lacks(words[1]));
    });
}

}  // namespace

PluginUse find_plugstack(const Tree& tree, const std::string& sample,
                         const std::string& slurm_conf) {
    if (!tree.has(sample)) return {};
    SlurmFiles files(tree);
    PluginUse found;
    try {
        // Which of these slurmd has read is not known, so one that loads the plugin is enough.
        for (const std::string& candidate : candidates_for(slurm_conf)) {
            if (tree.lacks(candidate)) continue;
            const std::string plugstack = plugstack_of(files, candidate);
            const SlurmLines lines = files.lines(plugstack, true);
            const SlurmLine* ours = line_that_loads("ib_preflight.so", lines, tree);
            const SlurmLine* pyxis = line_that_loads("spank_pyxis.so", lines, tree);
            const std::string loads_pyxis = pyxis != nullptr ? printable(pyxis->file) : "";
            if (ours != nullptr) {
                const bool is_early = pyxis != nullptr && ours < pyxis;
                return {"", candidate, loads_pyxis, is_early ? printable(ours->file) : ""};
            }
            if (found.unused.empty()) found = {plugstack, "", loads_pyxis};
        }
    } catch (const std::runtime_error&) {
        return {};
    }
    return found;
}

std::string slurm_setting(const std::string& slurm_conf, const std::string& key) {
    const Tree tree("");
    try {
        for (const std::string& path : candidates_for(slurm_conf)) {
            if (!tree.lacks(path)) return value_in(SlurmFiles(tree).lines(path, false), key);
        }
    } catch (const std::runtime_error&) {
        return "";
    }
    return "";
}

}  // namespace ibp
