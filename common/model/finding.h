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

// What a finding is about.
struct Subject {
    enum Kind { node, limit, whole_probe, adapters, ports, cards, module, file, variable };

    Kind kind;
    Strings names;  // "mlx5_0" for an adapter, "mlx5_0:1" for a port, a PCI address for a card

    std::string text() const { return join(names, ","); }
    bool is_about(const std::string& adapter) const {
        return any(names, [&](const std::string& name) {
            return kind == ports ? starts_with(name + ":", adapter + ":")
                                 : kind == adapters && name == adapter;
        });
    }
};

struct Finding {
    Code code;
    Subject subject;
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

inline void sort_worst_first(Findings& findings) {
    std::stable_sort(findings.begin(), findings.end(),
                     [](const Finding& a, const Finding& b) { return a.severity < b.severity; });
}

inline bool has(const Findings& findings, Severity severity) {
    return any(findings, [&](const Finding& finding) { return finding.severity == severity; });
}

inline bool has(const Findings& findings, Code code) {
    return any(findings, [&](const Finding& finding) { return finding.code == code; });
}

}  // namespace ibp
