#include <fcntl.h>

#include <array>

#include "commands.h"
#include "console.h"
#include "explain/explanation.h"
#include "explain/scanner.h"
#include "os/fd.h"

namespace ibp {
namespace {

// Packed bytes hold no fragment, and would pass for a log without a cause.
bool is_packed(std::string_view start) {
    constexpr std::array<std::string_view, 5> magic{"\x1f\x8b\x08", "\x28\xb5\x2f\xfd", "\3757zXZ",
                                                    "BZh91AY", "PK\x03\x04"};
    return any(magic, [&](std::string_view bytes) { return starts_with(start, bytes); });
}

// What went wrong, if anything did.
std::string read_log(const std::string& path, explain::Scanner& scanner, bool& all_empty) {
    const Fd file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return error_text(errno);
    std::array<char, 65536> buffer{};
    for (bool first = true;; first = false) {
        const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size()));
        if (size < 0) return error_text(errno);
        if (size == 0) break;
        const std::string_view bytes(buffer.data(), static_cast<std::size_t>(size));
        if (first && is_packed(bytes)) return "is compressed; unpack it, or pipe it in";
        all_empty = false;
        scanner.feed(bytes);
    }
    scanner.end_of_file();
    return "";
}

}  // namespace

int explain_command(const Options& options) {
    const Strings& files = options.operands;
    explain::Scanner scanner;
    bool all_empty = true;
    for (const std::string& path : files.empty() ? Strings{"-"} : files) {
        const std::string problem = read_log(path, scanner, all_empty);
        if (!problem.empty()) {
            return complain((path == "-" ? "standard input" : printable(path)) + ": " + problem);
        }
    }
    if (all_empty) complain("the log is empty");
    const explain::Diagnosis diagnosis = explain::diagnose(scanner.evidence());
    return print(options.format == "json" ? explain::as_json(diagnosis, files)
                                          : explain::as_text(diagnosis, files, wants_colour()),
                 diagnosis.causes.empty() ? exit_unknown : exit_pass);
}

}  // namespace ibp
