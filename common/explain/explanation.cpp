#include "explain/explanation.h"

#include <nlohmann/json.hpp>

#include "explain/advice.h"
#include "model/finding_json.h"
#include "report/formats.h"
#include "report/terminal.h"
#include "settings/hostlist.h"

namespace ibp::explain {
namespace {

std::string place_of(const Quote& quote, const Strings& files) {
    return "line " + std::to_string(quote.number) +
           (files.size() > 1 ? " of " + printable(files.at(quote.file)) : "");
}

std::string quoted_line(const Quote& quote) { return "      " + quote.text + "\n"; }

std::string hosts_in_short(const Strings& hosts) {
    const std::string list = fold_hosts_for_people(hosts);
    return list.size() <= 400 ? list
                              : counted(hosts.size(), "node") + ", which --format=json lists";
}

Strings other_codes(const LikelyCause& cause) {
    Strings names;
    for (const Code code : cause.others) names.push_back(name_of(code));
    return names;
}

std::string cause_text(const LikelyCause& cause, const Strings& files, bool colour) {
    const Finding advice = advice_for(cause);
    std::string text = painted("likely cause", Severity::failure, colour) + " [" +
                       name_of(cause.code) + "]" +
                       (cause.nodes.empty() ? "" : " " + hosts_in_short(cause.nodes)) + "\n";
    text += wrapped(advice.message, 2, 2);
    text += "  shown by " + place_of(cause.line, files) + ":\n" + quoted_line(cause.line);
    if (cause.hint && cause.hint->text != cause.line.text) {
        text +=
            "  together with " + place_of(*cause.hint, files) + ":\n" + quoted_line(*cause.hint);
    }
    if (!cause.peer.empty()) {
        text += wrapped("the silent peer is " + cause.peer +
                            (cause.reported_by.empty()
                                 ? ""
                                 : "; the errors come from " + hosts_in_short(cause.reported_by)),
                        2, 4);
    }
    if (!cause.others.empty()) text += "  or else: " + join(other_codes(cause), ", ") + "\n";
    text +=
        details_of(advice, "      ", [](const std::string& line) { return wrapped(line, 2, 4); });
    return text + "  to confirm:\n      " + confirming_command(cause) + "\n";
}

nlohmann::json quote_object(const Quote& quote, const Strings& files) {
    return {{"line", quote.text},
            {"line_number", quote.number},
            {"file", files.empty() ? "-" : printable(files.at(quote.file))}};
}

}  // namespace

std::string as_text(const Diagnosis& diagnosis, const Strings& files, bool colour) {
    Strings parts;
    for (const LikelyCause& cause : diagnosis.causes) {
        parts.push_back(cause_text(cause, files, colour));
    }
    if (parts.empty()) {
        std::string text = "nothing in this log points to RDMA\n";
        for (const Remark& remark : diagnosis.remarks) {
            text += wrapped(place_of(remark.line, files) + " shows " + remark.meaning + ":", 2, 4) +
                    quoted_line(remark.line);
        }
        return text + "\n" +
               wrapped(
                   "A broken link can hang a job without a word. To rule that out, run "
                   "`srun --mpi=pmi2 ib-preflight fabric` on the job's nodes. NCCL says most with "
                   "NCCL_DEBUG=INFO, and writes it to standard output.",
                   0, 0);
    }
    if (diagnosis.too_many_hosts) parts.emplace_back("the log names more hosts than are listed\n");
    return join(parts, "\n");
}

std::string as_json(const Diagnosis& diagnosis, const Strings& files) {
    using nlohmann::json;
    json all{{"schema", json_schema},
             {"causes", json::array()},
             {"remarks", json::array()},
             {"all_nodes_listed", !diagnosis.too_many_hosts}};
    for (const LikelyCause& cause : diagnosis.causes) {
        const Finding advice = advice_for(cause);
        json object = quote_object(cause.line, files);
        object.update({{"code", name_of(cause.code)},
                       {"or", other_codes(cause)},
                       {"message", advice.message},
                       {"context", cause.hint ? quote_object(*cause.hint, files) : json()},
                       {"nodes", fold_hosts(cause.nodes)},
                       {"reported_by", fold_hosts(cause.reported_by)},
                       {"peer", cause.peer.empty() ? json() : json(cause.peer)},
                       {"remedy", write_form(advice)["remedy"]},
                       {"confirm", confirming_command(cause)}});
        all["causes"].push_back(object);
    }
    for (const Remark& remark : diagnosis.remarks) {
        all["remarks"].push_back(quote_object(remark.line, files));
        all["remarks"].back()["message"] = "this shows " + remark.meaning;
    }
    return all.dump() + "\n";
}

}  // namespace ibp::explain
