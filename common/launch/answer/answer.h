// What a check answers, and the rule that turns it into a refusal. Root reads none of it.
#pragma once

#include "launch/launch.h"
#include "model/finding_json.h"

namespace ibp {

// Its findings have no notes.
struct Answer {
    Findings findings;
    Findings under_strict = {};  // what the same launch would have found in that mode
    std::string text = {};       // what was asked for in words, in whole lines
    std::string links = {};      // from `write_marks`
    std::int64_t usable_ports = 0;
    bool leaves_software_to_images = false;  // set by `without_software`, and never sent
    bool is_answer = true;

    void remove_findings(const std::function<bool(const Finding&)>& test) {
        for (Findings* list : {&findings, &under_strict}) remove_where(*list, test);
    }
    IBP_KEYS(is_answer IBP_AS(answer), findings, under_strict, links, usable_ports)
};

// The text, and then a line of JSON.
std::string write_answer(const Answer& answer);
std::optional<Answer> read_answer(const std::string& output);

// What came back, or else a finding that says why nothing did. There is no reply where the plan
// calls for no probe.
Answer answer_in(const std::optional<Reply>& reply, const Request& request);

void read_form(const keyed::Json& json, Request& request);

inline Findings without_notes(const Findings& findings) {
    return filtered(findings, [](const Finding& one) { return one.severity != Severity::note; });
}

// The only rule for refusing. A rank may be silent only because its node's prolog is slow.
inline bool refuses(Mode mode, const Finding& finding) {
    if (finding.severity > Severity::unknown || finding.code == Code::peer_silent) return false;
    return mode >= Mode::strict || (mode == Mode::fix && finding.code == Code::memlock_low);
}

inline bool refuses(const Plan& plan, const Finding& finding) {
    // Only the user knows whether an image was meant to have RDMA.
    if (finding.code == Code::container_no_rdma && !plan.picked) return false;
    return plan.may_refuse() && refuses(plan.mode, finding);
}

inline bool is_refused(const Plan& plan, const Findings& findings) {
    return any(findings, [&](const Finding& finding) { return refuses(plan, finding); });
}

// Whether a job does better on other nodes than those that the finding has.
inline bool other_nodes_may_lack(const Finding& finding) {
    return scope_of(finding.code) != Scope::job && scope_of(finding.code) != Scope::fabric;
}

// How long a refused job waits for a repair the nth time. The first is only Slurm's own delay.
inline std::chrono::minutes length_of_wait(int nth) {
    return std::chrono::minutes(nth < 2 ? 0 : std::min(60, 5 << std::min(nth - 2, 4)));
}
inline constexpr int most_waits = 172;  // they add up to a week

}  // namespace ibp
