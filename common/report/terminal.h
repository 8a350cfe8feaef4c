#pragma once

#include "model/finding.h"

namespace ibp {

// Broken at spaces to fit 80 columns; a longer word, such as a host list, stays whole.
std::string wrapped(const std::string& text, std::size_t indent, std::size_t hang);

// A host list, or "N nodes" and then `otherwise`. Names that follow no pattern do not fold, and a
// long list of them hides the rest.
std::string few_hosts(const Strings& nodes, const std::string& otherwise = "");
inline constexpr const char* see_json = ", which --format=json lists";

// Columns as wide as their widest cell.
std::string table(const std::vector<Strings>& rows);

// A note is green, as is a pass.
std::string painted(const std::string& text, Severity severity, bool colour);

// How every report shows a finding: "failure [code] NODES", its message, and its details. Where
// several are shown as one, `messages` are laid out already, and take the place of its own.
std::string finding_text(const Finding& finding, bool colour, const std::string& messages = "");

// "  NAME: model MT4129, PCI 0000:9a:00.0, slot 4", in lines that break only between details.
// `more` is a last detail, unless it is empty.
std::string card_text(const std::string& name, const Card& card, const std::string& more = "");

}  // namespace ibp
