#pragma once

// nccl.conf and ucx.conf, each read as its library reads it. Only the judged variables are kept,
// each with the line that wins: NCCL's first, and UCX's last.

#include <string>
#include <string_view>
#include <vector>

#include "model/facts.h"

namespace ibp {

std::vector<Assignment> parse_nccl_conf(std::string_view text, const std::string& file);

// A line that applies only to some kinds of machine gets an empty value, which stands for unknown.
std::vector<Assignment> parse_ucx_conf(std::string_view text, const std::string& file);

}  // namespace ibp
