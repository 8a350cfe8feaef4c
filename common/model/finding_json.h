// The one JSON form of a finding. It is that of the reports, so no key is ever renamed.
#pragma once

#include "model/finding.h"
#include "model/keyed.h"

namespace ibp {

keyed::Json object_of(const Finding& finding);
inline std::string write_form(const Finding& finding) { return object_of(finding).dump(); }
// Takes the findings of earlier releases, which have fewer keys, and those of later ones. Throws
// keyed::Error.
void read_form(const keyed::Json& json, Finding& finding);

inline keyed::Json text_or_null(const std::string& text) {
    return text.empty() ? keyed::Json() : keyed::Json(text);
}

// Those of a report, each with its nodes. A report of several nodes joins findings that are alike,
// and has them one by one under "variants". Throws keyed::Error.
Findings findings_in_report(const keyed::Json& report);

}  // namespace ibp
