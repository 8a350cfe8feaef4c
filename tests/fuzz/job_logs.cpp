#include <nlohmann/json.hpp>

#include "explain/diagnosis.h"
#include "explain/scanner.h"
#include "properties.h"

namespace ibp {
namespace {

explain::Diagnosis diagnosed(std::string_view bytes, std::size_t piece) {
    explain::Scanner scanner;
    for (std::size_t at = 0; at < bytes.size(); at += piece) scanner.feed(bytes.substr(at, piece));
    scanner.end_of_file();
    return explain::diagnose(scanner.evidence());
}

void explanations(const std::string& bytes) {
    const std::string log = bytes + "\nunable to find specified pkey";
    const explain::Diagnosis diagnosis = diagnosed(log, log.size());
    const std::string json = as_json(diagnosis, {});
    require(nlohmann::json::accept(json), "the JSON is invalid");
    require(json == as_json(diagnosed(log, 7), {}), "the size of a read makes a difference");
    for (const std::string& line : split(as_text(diagnosis, {}, false), '\n')) {
        require(printable(line) == line, "output is not printable");
    }
    std::set<Code> codes;
    for (const explain::LikelyCause& cause : diagnosis.causes) {
        require(codes.insert(cause.code).second, "a cause is given twice");
        require(cause.meaning.is_undecided || cause.others.size() <= 2,
                "a cause has too many other codes");
        for (const std::string& node : cause.nodes) {
            require(!node.empty() && node[0] != '-' && keep_characters(node, "._-:") == node,
                    "a node's name is not plain");
        }
    }
    require(codes.count(Code::env_bad_pkey) == 1, "what comes first hides an error");
}

}  // namespace

Property job_logs() {
    return {"job_logs",
            explanations,
            {"n1:7:9 [0] ",
             "[n2.a:33 :0] ",
             "n3: ",
             "Got completion from peer ",
             "192.0.2.4<1>",
             " with status=12 ",
             "Bootstrap: Using ib0:",
             "ibv_modify_qp failed Invalid argument",
             "_IB_GID_INDEX=3",
             "cannot create cq",
             "NET/IB : No device found",
             "Local host: ",
             "Peer host: ",
             "ib-preflight: n[1-3]: job refused: ",
             " [shm-low]",
             "failure [link-mtu] ",
             R"({"findings":[{"severity":"failure","code":"port-down","nodes":"n1"}]})",
             R"({"log":")",
             R"(\n\u003c)",
             "ib-preflight: the job was requeued",
             "ibv_x failed",
             "SIGSEGV",
             "\033[",
             "\r",
             "\n",
             "\n"}};
}

}  // namespace ibp
