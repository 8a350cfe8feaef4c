// `summary` and `explain`, which read logs and reports.

#include <poll.h>

#include <stdexcept>

#include "commands.h"
#include "console.h"
#include "explain/scanner.h"
#include "fleet/sweep.h"
#include "settings/hostlist.h"

namespace ibp {
namespace {

using namespace std::string_view_literals;

enum class Accept {
    only_text,  // since a part that was skipped as noise could hide a failure
    any_bytes,  // unless the whole file is compressed
};

// `at_start` says that these are the first bytes of their file.
std::string why_unreadable(std::string_view bytes, bool at_start, Accept accept) {
    const auto has = [&](std::string_view magic) {
        return accept == Accept::only_text ? holds(bytes, magic)
                                           : at_start && starts_with(bytes, magic);
    };
    // gzip, gzip that was taken for UTF-8, zstd, xz, lz4 and zip
    constexpr std::array packed{"\x1f\x8b\x08", "\x1f\ufffd\x08",   "\x28\xb5\x2f\xfd",
                                "\3757zXZ",     "\x04\x22\x4d\x18", "PK\x03\x04"};
    const auto has_bzip2 = [&](char level) { return has(std::string("BZh") + level + "1AY&SY"); };
    if (any(packed, has) || (has("BZh") && any(decimal_digits, has_bzip2))) {
        return "is compressed, or a part of it is; unpack each file first, as `zcat -f` does";
    }
    if (accept == Accept::any_bytes) return "";
    if (has("LPKSHHRH")) return "is a journal; read it with `journalctl --file`";
    const bool is_utf16 = (at_start && one_of(bytes.substr(0, 2), {"\xff\xfe", "\xfe\xff"})) ||
                          has("j\0o\0b\0="sv) || has("v\0e\0r\0d\0i\0c\0t"sv);
    return is_utf16 ? "is UTF-16; save it as UTF-8" : "";
}

// Less than `size` only at the end of the file. Throws std::runtime_error.
std::size_t read_fully(const Fd& fd, char* buffer, std::size_t size) {
    std::size_t done = 0;
    while (done < size) {
        // A FIFO whose writer has not come yet would read as empty.
        pollfd readable{fd.get(), POLLIN, 0};
        TEMP_FAILURE_RETRY(poll(&readable, 1, -1));
        const ssize_t got = read(fd.get(), buffer + done, size - done);
        if (got == 0) break;
        if (got < 0 && errno != EINTR && errno != EAGAIN) {
            throw std::runtime_error(error_text(errno));
        }
        if (got > 0) done += static_cast<std::size_t>(got);
    }
    return done;
}

void read_pieces(const Fd& fd, Accept accept, const std::function<void(std::string_view)>& take) {
    // The end of each piece stays before the next, so that no magic number is cut in two.
    constexpr std::size_t overlap = 16;
    std::array<char, 65536> buffer{};
    for (std::size_t kept = 0;; kept = overlap) {
        const std::size_t size = kept + read_fully(fd, &buffer.at(kept), buffer.size() - kept);
        const std::string_view bytes(buffer.data(), size);
        const std::string problem = why_unreadable(bytes, kept == 0, accept);
        if (!problem.empty()) throw std::runtime_error(problem);
        if (size > kept) take(bytes.substr(kept));
        if (size < buffer.size()) break;
        bytes.copy(buffer.data(), overlap, size - overlap);
    }
    take("");
}

// Hands over the file in pieces, and closes it. Tells what went wrong, if anything did, with the
// file's name. `take` may throw, and gets an empty piece at the end.
std::string read_input(InputFile file, Accept accept,
                       const std::function<void(std::string_view)>& take) {
    const std::string name = (file.path == "-" ? "standard input" : printable(file.path)) + ": ";
    file.open();
    if (file.error == EMFILE) {
        return name + "too many files for root, which opens them all before it gives up its " +
               "rights; pipe them in, or run this as another user";
    }
    if (!file.fd) return name + error_text(file.error);
    try {
        read_pieces(file.fd, accept, take);
        return "";
    } catch (const std::exception& error) {
        return name + error.what();
    }
}

}  // namespace

int summary_command(const Options& options, std::vector<InputFile> files) {
    constexpr std::size_t max_expected = 1'000'000;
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
        extend(expected, *names);
    }

    Sweep sweep;
    ReportAssembler assembler(sweep);
    for (InputFile& file : files) {
        const std::string path = options.operands.empty() ? "" : file.path;
        const std::string problem =
            read_input(std::move(file), Accept::only_text, [&](std::string_view bytes) {
                bytes.empty() ? assembler.end_of_file() : assembler.feed(bytes);
            });
        if (!problem.empty()) return complain(problem);
        sweep.end_of_file(path);
    }
    const Fleet fleet = sweep.fleet(expected);
    return print(
        options.format == "json" ? fleet_as_json(fleet) : fleet_as_text(fleet, wants_colour()),
        exit_code_of(fleet.verdict()));
}

int explain_command(const Options& options, std::vector<InputFile> inputs) {
    const Strings& files = options.operands;
    explain::Scanner scanner;
    bool all_empty = true;
    for (InputFile& input : inputs) {
        const std::string problem =
            read_input(std::move(input), Accept::any_bytes, [&](std::string_view bytes) {
                all_empty = all_empty && bytes.empty();
                bytes.empty() ? scanner.end_of_file() : scanner.feed(bytes);
            });
        if (!problem.empty()) return complain(problem);
    }
    if (all_empty) complain("the log is empty");
    const explain::Diagnosis diagnosis = explain::diagnose(scanner.evidence());
    return print(options.format == "json" ? explain::as_json(diagnosis, files)
                                          : explain::as_text(diagnosis, files, wants_colour()),
                 diagnosis.causes.empty() ? exit_unknown : exit_pass);
}

}  // namespace ibp
