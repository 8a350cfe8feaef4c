#include "model/codes.h"

namespace ibp {
namespace {

#define IBP_ENTRY(name, severity, scope, in_health) \
    {#name, Code::name, Severity::severity, Scope::scope, InHealth::in_health},
constexpr CodeEntry code_table[] = {IBP_CODES(IBP_ENTRY)
                                        IBP_ENTRY(unrecognised, unknown, node, same)};
#undef IBP_ENTRY

}  // namespace

std::vector<Code> all_codes() {
    std::vector<Code> codes = mapped(code_table, &CodeEntry::code);
    codes.pop_back();
    return codes;
}

const CodeEntry& entry_of(Code code) { return code_table[static_cast<std::size_t>(code)]; }

std::optional<Code> parse_code(std::string_view name) {
    const auto same = [](char named, char c) { return named == (c == '_' ? '-' : c); };
    for (const CodeEntry& entry : code_table) {
        const std::string_view known = entry.identifier;
        if (entry.code != Code::unrecognised &&
            std::equal(name.begin(), name.end(), known.begin(), known.end(), same)) {
            return entry.code;
        }
    }
    return std::nullopt;
}

std::string name_of(Code code) { return replaced(entry_of(code).identifier, "_", "-"); }

}  // namespace ibp
