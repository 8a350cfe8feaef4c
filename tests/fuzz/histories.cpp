#include "judge/judge.h"
#include "model/history.h"
#include "properties.h"

namespace ibp {
namespace {

Facts node_whose_counters_read(std::int64_t count) {
    Facts facts;
    Survey& survey = facts.survey.emplace();
    survey.stage = ibp::Stage::finished;
    Adapter& adapter = survey.adapters.emplace_back();
    adapter.name = "a";
    adapter.trial.state = Trial::State::passed;
    Port& port = adapter.ports.emplace_back();
    port.number = 1;
    port.state = "ACTIVE";
    port.link_layer = "InfiniBand";
    adapter.readings = {{1, "", {{"link_downed", count}, {"symbol_error", count}}, false, {}}};
    return facts;
}

void check_history(const std::string& text) {
    std::optional<History> history = read_history(text);
    if (!history) return;
    const std::string written = write_history(*history);
    require(write_history(read_history(written).value()) == written, "it reads back differently");
    for (const std::string& port : refusing_ports(*history, {"b", 10, 10})) {
        require(printable(port) == port, "a name is not printable");
    }

    const auto run = [&](std::int64_t uptime, std::int64_t count) {
        Facts facts = node_whose_counters_read(count);
        remember(*history, *facts.survey, {"b", uptime, uptime});
        Findings findings = judge(facts, {}, true).findings;
        require(verdict_of(findings) == Verdict::pass, "a history fails a node");
        return findings;
    };
    run(10, 7);
    require(run(100'000, 7).empty(), "a finding outlasts its window");
    require(has(run(100'001, 10), Code::link_flapping), "old history hides new outages");
}

void check_histories(const std::string& bytes) {
    check_history(bytes);
    const std::string start = R"({"history":1,"written":{"boot_id":"b"},"ports":[{"card":"a",)";
    check_history(start + bytes + R"("":0}]})");
}

}  // namespace

Property histories() {
    return {
        "histories",
        check_histories,
        {R"({"history":1,)", R"("written":{"uptime":72057594037927936,"time":-1},)", R"("":0})",
         R"("active":true,)", R"("age":-1,)", R"("age":72057594037927936,)",
         R"("device":"\u001b",)", R"("":0},{"card":"a",)",
         R"("reading":{"port":1,"refused":true},)",
         R"("reading":{"port":1,"values":{"link_downed":-1,"symbol_error":0}},)",
         R"("reading":{"port":1,"rises":[{"counter":"link_downed","amount":72057594037927936,"age":-1,"period":-1}]},)",
         R"("reading":{"port":1,"rises":[{"counter":"symbol_error","amount":-1,"period":72057594037927936}]},)"}};
}

}  // namespace ibp
