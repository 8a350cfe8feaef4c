#include <fcntl.h>

#include <array>
#include <stdexcept>

#include "commands.h"
#include "console.h"
#include "fleet/fleet.h"
#include "fleet/splicer.h"
#include "os/fd.h"
#include "settings/hostlist.h"

namespace ibp {
namespace {

constexpr std::size_t max_expected = 1'000'000;

// Among other files, one that was skipped as noise could hide a failure.
std::string why_not_text(std::string_view start) {
    if (one_of(start.substr(0, 2), {"\xff\xfe", "\xfe\xff"})) return "is UTF-16; save it as UTF-8";
    if (starts_with(start, "LPKSHHRH")) return "is a journal; read it with `journalctl --file`";
    // gzip, xz, zstd and bzip2
    for (const char* magic : {"\x1f\x8b", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd", "BZh9"}) {
        if (starts_with(start, magic)) return "is compressed; unpack it first, as `zcat -f` does";
    }
    return "";
}

// What went wrong, if anything did.
std::string read_reports(const std::string& path, Splicer& splicer) {
    const Fd file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return error_text(errno);
    std::array<char, 65536> buffer{};
    try {
        for (bool first = true;; first = false) {
            const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size()));
            if (size < 0) return error_text(errno);
            if (size == 0) break;
            const std::string_view bytes(buffer.data(), static_cast<std::size_t>(size));
            if (first && !why_not_text(bytes).empty()) return why_not_text(bytes);
            splicer.feed(bytes);
        }
        splicer.end_of_file();
    } catch (const std::length_error& error) {
        return error.what();
    }
    return "";
}

}  // namespace

int summary_command(const Options& options) {
    Strings expected;
    for (const std::string& text : options.expect) {
        // `sinfo -h -o %N` can print several lines.
        const auto list = HostList::parse(join(lines_of(text), ","));
        const auto names = list ? list->expand(max_expected - expected.size()) : std::nullopt;
        if (!names || expected.size() + names->size() > max_expected) {
            return complain(
                "--expect takes a list such as n[001-128], without '*' and of one to a million "
                "names, not '" +
                excerpt(text) + "'");
        }
        expected.insert(expected.end(), names->begin(), names->end());
    }

    Sweep sweep;
    Splicer splicer(sweep);
    for (const std::string& path : options.operands.empty() ? Strings{"-"} : options.operands) {
        const std::string problem = read_reports(path, splicer);
        if (!problem.empty()) {
            return complain((path == "-" ? "standard input" : printable(path)) + ": " + problem);
        }
        sweep.end_of_file(options.operands.empty() ? "" : path);
    }
    const Fleet fleet = sweep.fleet(expected);
    return print(
        options.format == "json" ? fleet_as_json(fleet) : fleet_as_text(fleet, wants_colour()),
        exit_code_of(fleet.verdict()));
}

}  // namespace ibp
