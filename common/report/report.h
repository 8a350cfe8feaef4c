#pragma once

#include <ctime>
#include <nlohmann/json_fwd.hpp>

#include "judge/judge.h"

namespace ibp {

inline constexpr int json_schema = 1;

struct Report {
    Plan plan;
    Facts facts;
    Judgement judgement;

    const std::optional<Census>& census() const { return judgement.census; }
    const Findings& findings() const { return judgement.findings; }
};

// A report as the command prints it. Each ends with a newline.
std::string as_text(const Report& report, const std::string& node, bool colour);
std::string as_json(const Report& report, const std::string& node);
std::string as_prometheus(const Report& report, std::time_t now);
// Only A-Za-z0-9 and " ._:,/=-", since NHC passes a reason through `eval`.
std::string as_line(const Report& report);

// One of the four above, by its name for --format.
std::string formatted(const Report& report, const std::string& node, const std::string& format,
                      bool colour);

// With null for what is not known.
nlohmann::json card_object(Card card);

// One word for how the probe of an adapter went: "ok", "failed", ...
std::string probe_result(const Adapter& adapter);
// "none", "quick" or "full", as it ran; empty for a capture that does not say.
std::string probe_depth(const Facts& facts);

}  // namespace ibp
