// What is wrong, where, why, and what to do about it. Every rule gives these, and they leave a
// process only in the form of finding_json.h. All of their text is printable.
#pragma once

#include "model/codes.h"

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

inline Subject about_file(const std::string& path) { return {Subject::file, {path}}; }
inline Subject about_variable(const std::string& name) { return {Subject::variable, {name}}; }
inline Subject about_ports(const Strings& names) { return {Subject::ports, names}; }
inline Subject about_node() { return {Subject::node, {"node"}}; }
inline Subject about_memlock() { return {Subject::limit, {"memlock"}}; }
inline Subject about_probe() { return {Subject::whole_probe, {"probe"}}; }

// What a technician needs to find an adapter, and its vendor to replace it. Any may be empty.
struct Card {
    std::string name, model, board_id, pci_address, slot, guid, firmware;
    auto details() const { return std::tie(model, board_id, pci_address, slot, guid, firmware); }
    bool is_identified() const { return details() != Card().details(); }
    IBP_KEYS(name, model, board_id, pci_address, slot, guid, firmware)
};

struct Finding {
    Code code = Code::unrecognised;
    Subject subject = {};
    std::string message = {};  // what was seen, against what is needed
    Remedy remedy = {};
    std::string cause = {};
    Severity severity = severity_of(code);
    std::string nodes = {};      // a host list; empty while it is on the node that it is about
    bool blames_nodes = true;    // or nothing shows which of them is at fault, if any is
    bool expects_repair = true;  // or nothing says that the job was ever to have RDMA there
    std::vector<Card> cards = {};
    std::string later_code = {};  // the name of Code::unrecognised

    std::string code_name() const { return later_code.empty() ? name_of(code) : later_code; }
};

using Findings = std::vector<Finding>;

inline bool has(const Findings& findings, Severity severity) {
    return any(findings, [&](const Finding& finding) { return finding.severity == severity; });
}

inline bool has(const Findings& findings, Code code) {
    return any(findings, [&](const Finding& finding) { return finding.code == code; });
}

// "device-denied,port-down", each once, down to the given severity.
inline std::string codes_of(const Findings& findings, Severity least) {
    Strings codes;
    for (const Finding& finding : findings) {
        if (finding.severity <= least) add_once(codes, finding.code_name());
    }
    return join(codes, ",");
}

IBP_ENUM(Verdict, pass, fail, unknown)

inline Verdict verdict_of(const Findings& findings) {
    if (has(findings, Severity::failure)) return Verdict::fail;
    return has(findings, Severity::unknown) ? Verdict::unknown : Verdict::pass;
}

// The cause, the fix and its commands, which follow the message wherever a finding is shown.
// `lay_out` makes lines of a sentence. A command stays on its own line, behind `indent`.
inline std::string details_of(const Finding& finding, const std::string& indent,
                              const std::function<std::string(const std::string&)>& lay_out) {
    const Remedy& fix = finding.remedy;
    std::string text = finding.cause.empty() ? "" : lay_out("cause: " + finding.cause);
    if (!fix.text.empty()) text += lay_out("fix (" + fix.who + "): " + fix.text);
    for (const std::string& command : fix.commands) text += indent + command + "\n";
    return text;
}

}  // namespace ibp
