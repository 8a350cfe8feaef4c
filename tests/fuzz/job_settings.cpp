// nccl.conf and ucx.conf, and the rules for whatever values they hold.

#include "judge/judge.h"
#include "model/variables.h"
#include "probe/job/job_facts.h"
#include "properties.h"

namespace ibp {
namespace {

using ConfParser = std::vector<Assignment> (*)(std::string_view, const std::string&);

std::string read_by(ConfParser parse, const std::string& text) {
    std::string all;
    for (const Assignment& one : parse(text, "f")) {
        require(contains(job_variables, one.name), "a variable that is not judged is kept");
        require(printable(one.value) == one.value, "a value is not printable");
        require(split(text, '\n').size() >= static_cast<std::size_t>(one.line) && one.line > 0,
                "there is no such line");
        all += std::to_string(one.line) + one.name + "=" + one.value + "\n";
    }
    return all;
}

void conf_files(const std::string& bytes) {
    const std::string text = join(split(bytes, '\r'), "");
    for (const ConfParser parse : {parse_nccl_conf, parse_ucx_conf}) {
        read_by(parse, bytes);
        require(read_by(parse, text) == read_by(parse, join(split(text, '\n'), "\r\n")),
                "CRLF makes a difference");
    }
    require(parse_ucx_conf(bytes + "\n[all]\nUCX_TLS=last", "f").back().value == "last",
            "one line of ucx.conf spoils the next");
    // NCCL keeps a name's first value, so this is a name that the input lacks.
    if (bytes.find("NCCL_IB_SL") != std::string::npos) return;
    require(parse_nccl_conf(bytes + "\nNCCL_IB_SL=last", "f").back().value == "last",
            "one line of nccl.conf spoils the next");
}

Facts node_with_three_ports() {
    Facts facts;
    Survey& survey = facts.survey.emplace();
    survey.stage = ibp::Stage::finished;
    for (const std::string name : {"a_0", "a_1", "a_2"}) {
        Adapter& adapter = survey.adapters.emplace_back();
        adapter.name = name;
        adapter.trial.state = Trial::State::passed;
        Port& port = adapter.ports.emplace_back();
        port.number = 1;
        port.state = name == "a_2" ? "DOWN" : "ACTIVE";
        port.link_layer = "InfiniBand";
        survey.job.tables.push_back({name + ":1", {{1, GidEntry::Kind::empty}}, {0xffff, 0}});
    }
    survey.job.addresses = {{"eth0", "10.0.0.1", true}};
    return facts;
}

void job_values(const std::string& bytes) {
    static const Facts node = node_with_three_ports();
    Facts facts = node;
    for (const char* name : job_variables) facts.environment[name] = printable(bytes);
    // These would silence the other rules of their libraries.
    for (const char* name : {"NCCL_NET", "NCCL_NET_PLUGIN", "NCCL_IB_DISABLE", "OMPI_MCA_pml"}) {
        facts.environment.erase(name);
    }
    for (const Finding& finding : judge(facts, {}, true).findings) {
        if (finding.subject.kind != Subject::variable) continue;
        require(finding.severity == Severity::warning, "a job's setting is more than a warning");
        require(printable(finding.message) == finding.message && finding.message.size() < 1000,
                "a message is not short and printable");
        const std::string name = finding.subject.text();
        const std::string command = join(split(finding.remedy.commands.at(0), '\''), "");
        Facts mended = node;
        if (starts_with(command, "export ")) {
            mended.environment[name] = command.substr(command.find('=') + 1);
        }
        require(!has(judge(mended, {}, true).findings, Severity::warning),
                "the advice is itself warned of");
    }
}

}  // namespace

Property job_files() {
    return {"job_files",
            conf_files,
            {"NCCL_NET", "NCCL_IB_HCA=", "UCX_TLS", "UCX_NET_DEVICES=", "CPU model=x", "[", "[a]",
             "=", ":", " ", "\t", ";", "#", "\"", "x", "\ufeff", "\n", "\n", "\r"}};
}

Property job_variable_values() {
    return {"job_variables",
            job_values,
            {"a_0", "a_",  "a_2", "eth0",  ":1", ":",  ",",          "^",
             "=",   " ",   "'",   "[0-1]", "[",  "]",  "-",          "1",
             "0x",  "all", "rc",  "tcp",   ";",  "\\", "10.0.0.0/8", "99999999999999999999"}};
}

}  // namespace ibp
