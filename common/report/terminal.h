#pragma once

#include <string>
#include <vector>

#include "model/codes.h"
#include "text/text.h"

namespace ibp {

// Broken at spaces to fit 80 columns; a longer word, such as a host list, stays whole.
std::string wrapped(const std::string& text, std::size_t indent, std::size_t hang);

// Columns as wide as their widest cell.
std::string table(const std::vector<Strings>& rows);

// A note is green, as is a pass.
std::string painted(const std::string& text, Severity severity, bool colour);

}  // namespace ibp
