// A finding comes back whole from each boundary that it crosses.

#include "fabric/job_report.h"
#include "fleet/sweep.h"
#include "jobs/request.h"
#include "jobs/whole_job.h"
#include "properties.h"
#include "report/report.h"

namespace ibp {
namespace {

// Each line of the input is one of its texts.
Finding finding_from(const std::string& bytes) {
    Strings texts = split(bytes, '\n');
    texts.resize(12, "x");
    for (std::string& text : texts) text = "<" + printable(text) + ">";
    const std::size_t number = std::hash<std::string>()(bytes);
    const Code code = all_codes().at(number % all_codes().size());
    Finding finding{
        code,     {Subject::ports, {replaced(texts[0], ",", ";"), "a:1"}},
        texts[1], (number % 3 == 0 ? by_user : by_administrator)(texts[2], {texts[3], texts[4]}),
        texts[5], number % 5 == 0 ? Severity::warning : Severity::failure};
    if (number % 7 == 0) {
        finding.code = Code::unrecognised;
        finding.later_code = "of-a-later-release";
    }
    finding.expects_repair = number % 2 == 0;
    finding.cards = {{"a", texts[6], texts[7], texts[8], texts[9], texts[10], texts[11]}};
    return finding;
}

void require_whole(const Findings& back, const Finding& sent, const char* boundary) {
    const auto members = [](const Finding& f) {
        return std::tie(f.code, f.later_code, f.severity, f.subject.kind, f.subject.names,
                        f.message, f.cause, f.remedy.who, f.remedy.text, f.remedy.commands, f.nodes,
                        f.blames_nodes, f.expects_repair);
    };
    require(back.size() == 1 && members(back[0]) == members(sent) &&
                keyed::write(back[0].cards) == keyed::write(sent.cards),
            boundary);
}

Findings through_summary(const std::string& report) {
    Sweep sweep;
    ReportAssembler assembler(sweep);
    assembler.feed(report);
    assembler.end_of_file();
    return findings_in_report(keyed::Json::parse(fleet_as_json(sweep.fleet({}))));
}

void crosses_whole(const std::string& bytes) {
    const Finding own = finding_from(bytes);
    Finding named = own;
    named.nodes = "n1";
    require_whole(read_answer(write_answer({{own}})).value().findings, own,
                  "it is changed in a launch's answer");

    const auto node =
        fabric::decode<fabric::NodeInfo>(fabric::encode(fabric::NodeInfo{"n1", {own}})).value();
    require_whole(node.findings, own, "it is changed in PMI");
    const std::string of_job = FabricReport({node}, {{node.findings}}, Settings()).as_json();
    require_whole(reports_in("0: " + of_job, {}).findings, named,
                  "it is changed in the whole job's step");
    require_whole(reports_in("0: " + report_for_job("n1", {own}), {}).findings, named,
                  "it is changed in a node's report to its job");
    require_whole(through_summary(of_job), named, "summary changes a job's");
    require_whole(through_summary(as_json({Plan(), Facts(), {{own}, std::nullopt}}, "n1")), named,
                  "summary changes a node's");

    JobRequest job;
    job.findings = {named};
    require_whole(keyed::parse<JobRequest>(keyed::write(job)).value().findings, named,
                  "the plugin changes it");
}

}  // namespace

Property whole_findings() {
    return {"findings",
            crosses_whole,
            {"\n", "\n", "\"", "\\", ",", ": ", " ", "=", "%", "+", "{", "}", "[", "\xff",
             "modprobe mlx5_ib", "job=1"}};
}

}  // namespace ibp
