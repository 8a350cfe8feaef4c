#pragma once

#include <string>
#include <vector>

#include "model/codes.h"
#include "text/text.h"

namespace ibp {

struct Remedy {
    std::string who;  // "administrator" or "user"
    std::string text;
    Strings commands = {};  // to be pasted as they are, in order
};

inline Remedy by_administrator(std::string text, Strings commands = {}) {
    return {"administrator", std::move(text), std::move(commands)};
}

inline Remedy by_user(std::string text, Strings commands = {}) {
    return {"user", std::move(text), std::move(commands)};
}

struct Finding {
    Code code;
    std::string subject;
    std::string message;  // what was seen, against what is needed
    Remedy remedy;
    std::string cause = {};
    Severity severity = severity_of(code);
};
using Findings = std::vector<Finding>;

// A fault in something that no job needs is only a note.
inline Finding note_unless(bool matters, Finding finding) {
    if (!matters) finding.severity = Severity::note;
    return finding;
}

inline bool has(const Findings& findings, Severity severity) {
    return any(findings, [&](const Finding& finding) { return finding.severity == severity; });
}

inline bool has(const Findings& findings, Code code) {
    return any(findings, [&](const Finding& finding) { return finding.code == code; });
}

}  // namespace ibp
