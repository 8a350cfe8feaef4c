#include "commands.h"
#include "console.h"
#include "fleet/sweep.h"
#include "input_reader.h"
#include "settings/hostlist.h"

namespace ibp {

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
        expected.insert(expected.end(), names->begin(), names->end());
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

}  // namespace ibp
