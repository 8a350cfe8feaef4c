#include <fcntl.h>

#include <array>
#include <stdexcept>

#include "commands.h"
#include "console.h"
#include "os/fd.h"
#include "settings/hostlist.h"
#include "summary/fleet.h"
#include "summary/splicer.h"

namespace ibp {
namespace {

constexpr std::size_t most_expected = 1'000'000;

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
            if (first && one_of(bytes.substr(0, 2), {"\xff\xfe", "\xfe\xff"})) {
                return "is UTF-16; save it as UTF-8";
            }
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
    std::optional<Strings> expected = Strings();
    if (!options.expect.empty()) {
        const auto list = HostList::parse(options.expect);
        expected = list ? list->expand(most_expected) : std::nullopt;
    }
    if (!expected) {
        return complain(
            "--expect takes a list such as n[001-128], without '*' and of at most a million names");
    }

    Fleet fleet;
    Splicer splicer(
        [&](const std::string& text, const std::string& label) { fleet.add(text, label); });
    for (const std::string& path : options.operands.empty() ? Strings{"-"} : options.operands) {
        const std::string problem = read_reports(path, splicer);
        if (!problem.empty()) {
            return complain((path == "-" ? "standard input" : printable(path)) + ": " + problem);
        }
    }
    fleet.skipped_lines += splicer.skipped_lines();
    fleet.expect(*expected);
    return print(
        options.format == "json" ? fleet_as_json(fleet) : fleet_as_text(fleet, wants_colour()),
        exit_code_of(fleet.verdict()));
}

}  // namespace ibp
