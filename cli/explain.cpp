#include "commands.h"
#include "console.h"
#include "explain/scanner.h"
#include "input_reader.h"

namespace ibp {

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
