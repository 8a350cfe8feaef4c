#include "probe/job/conf_files.h"

#include "model/variables.h"

namespace ibp {
namespace {

// What the libraries' buffers hold.
constexpr std::size_t longest_nccl_value = 1023;
constexpr std::size_t longest_ucx_line = 199;

// Not `lines_of`: what that forgives, the libraries do not.
Strings c_lines(std::string_view text) {
    Strings lines = split(text, '\n');
    for (std::string& line : lines) {
        line.resize(std::min(line.size(), line.find('\0')));
        if (!line.empty() && line.back() == '\r') line.pop_back();
    }
    return lines;
}

std::string_view without_ini_comment(std::string_view line) {
    return line.substr(0, std::min(line.find(" ;"), line.find("\t;")));
}

}  // namespace

std::vector<Assignment> parse_nccl_conf(std::string_view text, const std::string& file) {
    std::vector<Assignment> found;
    int number = 0;
    for (const std::string& line : c_lines(text)) {
        ++number;
        const std::string name = line.substr(0, line.find('='));
        if (name == line || !starts_with(name, "NCCL_") || !contains(job_variables, name)) continue;
        if (any(found, [&](const Assignment& earlier) { return earlier.name == name; })) continue;
        found.push_back(
            {name, printable(line.substr(name.size() + 1, longest_nccl_value)), file, number});
    }
    return found;
}

std::vector<Assignment> parse_ucx_conf(std::string_view text, const std::string& file) {
    constexpr std::string_view byte_order_mark = "\ufeff";
    text.remove_prefix(starts_with(text, byte_order_mark) ? byte_order_mark.size() : 0);
    std::vector<Assignment> found;
    std::string name;
    bool conditional = false;
    int number = 0;
    for (const std::string& whole : c_lines(text)) {
        ++number;
        const std::string_view line = trim(std::string_view(whole).substr(0, longest_ucx_line));
        if (line.empty() || line[0] == '#' || line[0] == ';') continue;
        std::string_view value = line;
        // An indented line is another value for the name before it.
        if (name.empty() || line.data() == whole.data()) {
            if (line[0] == '[') {
                name.clear();
                conditional = false;
                continue;
            }
            const std::string_view pair = without_ini_comment(line);
            const std::size_t sign = pair.find_first_of("=:");
            if (sign == std::string_view::npos) continue;
            name = trim(pair.substr(0, sign));
            value = trim(pair.substr(sign + 1));
        }
        conditional = conditional || one_of(name, {"CPU vendor", "CPU model", "Product name"});
        if (starts_with(name, "UCX_") && contains(job_variables, name)) {
            const auto same = [&](const Assignment& earlier) { return earlier.name == name; };
            found.erase(std::remove_if(found.begin(), found.end(), same), found.end());
            found.push_back({name, conditional ? "" : printable(value), file, number});
        }
    }
    return found;
}

}  // namespace ibp
