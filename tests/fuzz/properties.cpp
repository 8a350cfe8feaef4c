#include "properties.h"

#include <sys/socket.h>

#include <array>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>

#include "fabric/pmi/pmi1.h"
#include "fleet/fleet.h"
#include "fleet/sweep.h"
#include "job.h"
#include "launch/answer/messages.h"
#include "model/capture.h"
#include "os/files.h"
#include "probe/reply.h"
#include "probe/sysfs/host.h"
#include "refusal_file.h"
#include "report/report.h"
#include "settings/hostlist.h"

namespace ibp {
namespace {

void require_text(const std::string& text) {
    for (const std::string& line : split(text, '\n')) {
        require(printable(line) == line, "output is not printable");
    }
}

void sizes(const std::string& bytes) {
    const auto size = parse_size(bytes);
    if (!size) return;
    require(parse_size(canonical_size(*size)) == size, "the canonical form reads back differently");
    require(parse_size(describe_size(*size)) == size, "the described form reads back differently");
}

std::string settings_in(const std::string& text, bool must_be_valid) {
    Configuration configuration;
    apply_file_text(configuration, text, "file", "n1");
    for (const Problem& problem : configuration.problems) require_text(problem.what);
    require(!must_be_valid || configuration.problems.empty(), "the canonical form is refused");
    std::string canonical;
    for (const Setting& setting : setting_table()) {
        canonical += std::string(setting.key) + "=" + setting.show(configuration.settings) + "\n";
    }
    return canonical;
}

void require_that_void_lines_only_lower(const std::string& bytes) {
    Configuration configuration;
    apply_file_text(configuration,
                    "mode=observe memlock=1M\nnode=x " + join(lines_of(bytes), "\nnode=x "), "file",
                    "n1");
    const Settings& settings = configuration.settings;
    require(settings.mode <= Mode::observe && settings.memlock <= Limit{MiB} && !settings.nofile,
            "a line that was not obeyed makes the tool do more");
}

void settings(const std::string& bytes) {
    require_that_void_lines_only_lower(bytes);
    const std::string canonical = settings_in(bytes, false);
    require_text(canonical);
    require(settings_in(canonical, true) == canonical, "the canonical form reads back differently");
    require(settings_in("\ufeff" + join(split(bytes, '\n'), "\r\n"), false) == canonical,
            "CRLF or a byte-order mark makes a difference");
}

void pmi_replies(const std::string& bytes) {
    const std::string welcome =
        "cmd=response_to_init rc=0\ncmd=my_kvsname kvsname=1.0\ncmd=get_result value=";
    for (const std::string& replies : {bytes, welcome + bytes, welcome + "x\n" + bytes}) {
        std::array<int, 2> ends{};
        require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0, "no socket");
        const Fd launcher(ends[0]);
        Pmi1 client{Fd(ends[1])};
        write_all(launcher.get(), replies);
        shutdown(launcher.get(), SHUT_WR);

        const Deadline deadline(Milliseconds(60000));
        const auto passed = [](const RendezvousFailure& failure) {
            if (!failure) return true;
            require(!failure->timed_out, "it waits for a launcher that has hung up");
            require(printable(failure->message) == failure->message, "an error is not printable");
            return false;
        };
        if (!passed(client.join("2", "5", deadline))) continue;
        const RendezvousValue value = client.get(0, "key", deadline);
        require(passed(value.failure) != value.text.empty(), "both or neither of value and error");
        require(value.text.size() <= max_value_bytes, "a value is too long");
        require_text(value.text);
        passed(client.barrier(deadline));
        client.finish(deadline);
    }
    const std::vector<int> nodes = nodes_of_ranks("(vector,(" + bytes + "))", 5);
    require(nodes.empty() || nodes.size() == 5, "some ranks have no node");
    require(!any(nodes, [](int node) { return node < 0; }), "a node has a negative index");
}

void host_lists(const std::string& bytes) {
    const auto list = HostList::parse(bytes);
    if (!list) return;
    const auto hosts = list->expand(50);
    if (!hosts || any(*hosts, [](const std::string& host) { return host.size() > 64; })) {
        list->matches("n1");
        return;
    }
    for (const std::string& host : *hosts) {
        require(list->matches(host), "a name in the list does not match it");
    }
    require(list->matches("n1") ==
                any(*hosts, [](const std::string& host) { return lower(host) == "n1"; }),
            "a name outside the list matches it");
    for (const std::string& folded : {fold_hosts(*hosts), fold_hosts_for_people(*hosts)}) {
        const Strings again = HostList::parse(folded).value().expand(1000).value();
        require(std::set(again.begin(), again.end()) == std::set(hosts->begin(), hosts->end()),
                "folding changes the names");
    }
    for (const std::string& rest : split(fold_hosts(*hosts) + ",", ']')) {
        require(starts_with(rest, ",") || starts_with(fold_hosts(*hosts) + ",", rest),
                "Slurm 22.05 refuses what follows a bracket");
    }
}

void dat_conf(const std::string& bytes) {
    const std::vector<DatEntry> entries = parse_dat_conf(bytes);
    for (const DatEntry& entry : entries) {
        require(!entry.name.empty() && !entry.library.empty() && !entry.device.empty(),
                "a field is empty");
    }
    require(parse_dat_conf(bytes + "\na b c d e f \"g 1\" \"\"").size() == entries.size() + 1,
            "one line spoils the next");
}

void resources(const std::string& bytes) {
    require(asked_mode("other=" + bytes + ",ib-preflight=strict,nodes=2") == "strict",
            "other text hides the mode");
    require(may_be_sister(parse_node_file("n1\n" + bytes + "\nn2\n" + bytes), "n1", "n2"),
            "other text hides a sister");
    require_text(make_plan({}, asked_mode(bytes), false).complaint);
    const std::string name = refusal_prefix({bytes, "", "", bytes, "", "", true});
    require(name.size() < 190 && keep_characters(name, "._-[]") == name,
            "the file's name is not plain");
}

// Judges under strict, and prints every format.
std::string reported(const Facts& facts) {
    Report report{{}, facts, judge(facts, {}, true)};
    report.plan.mode = Mode::strict;
    const Survey survey = facts.survey.value_or(Survey());
    const bool something_works = any(survey.adapters, [](const Adapter& adapter) {
        const bool has_active_port = any(
            adapter.ports, [](const Port& port) { return port.active() && !port.lacks_gid_table; });
        return has_active_port && adapter.trial.state == Trial::State::passed;
    });
    require(is_refused(report.plan, report.findings()) ||
                (something_works && survey.stage >= Stage::adapters),
            "a node passes although no port was seen to work");
    require(nlohmann::json::accept(as_json(report, "n1")), "the JSON is invalid");
    const Request request{report.plan, facts.limits.value_or(Limits()), {}};
    std::string text = as_text(report, "n1", false) + as_prometheus(report, 0) + as_line(report) +
                       job_message(request, report.findings()) +
                       log_entry(request, {report.findings(), report.findings()}, true).line;
    require_text(text);
    return text;
}

void probe_replies(const std::string& bytes) {
    Facts facts;
    facts.limits = Limits();
    facts.survey = decode(bytes);
    require(reported(facts) == reported(read_capture(write_capture({"n1", "n1", facts})).facts),
            "its capture is judged differently");
}

void captures(const std::string& bytes) {
    for (const std::string& text :
         {bytes, R"({"capture":1,"facts":{"survey":{)" + bytes + R"("":0}}})"}) {
        try {
            const Capture capture = read_capture(text);
            require(reported(capture.facts) == reported(read_capture(write_capture(capture)).facts),
                    "it reads back differently");
        } catch (const std::runtime_error& error) {
            require_text(error.what());
        }
    }
}

std::string summed_up(const std::string& bytes, std::size_t piece) {
    Sweep sweep;
    ReportAssembler assembler(sweep);
    try {
        for (std::size_t at = 0; at < bytes.size(); at += piece) {
            assembler.feed(std::string_view(bytes).substr(at, piece));
        }
        assembler.end_of_file();
    } catch (const std::length_error&) {
        return "";
    }
    sweep.end_of_file("");
    const Fleet fleet = sweep.fleet({});
    return fleet_as_text(fleet, false) + fleet_as_json(fleet);
}

void summaries(const std::string& bytes) {
    const std::string text = summed_up(bytes, 1 << 16);
    require_text(text);
    require(summed_up(bytes, 7) == text, "the size of a read makes a difference");
    const std::string then_a_failure = summed_up(
        bytes + "\n" + R"({"schema":1,"node":"last","verdict":"fail","findings":[]})", 1 << 16);
    require(
        then_a_failure.empty() || then_a_failure.find(R"("verdict":"fail",)") != std::string::npos,
        "what comes first hides a failure");
}

void logs(const std::string& bytes) {
    summaries(bytes);
    const std::string line =
        "job=last step=0 user=u mode=observe outcome=observed findings=zz node=n9 subjects=- "
        "would_refuse=zz\n";
    const std::string once = summed_up(bytes + "\n" + line, 1 << 16);
    if (once.empty()) return;
    const auto launches = [](const std::string& text) {
        return nlohmann::json::parse(text.substr(text.rfind('\n', text.size() - 2)))["launches"];
    };
    require(any(launches(once), [](const nlohmann::json& count) { return count["code"] == "zz"; }),
            "what comes first hides a refusal");
    const std::string again = "\n" + line + "Mar  1 10:00:00 n9 ib-preflight[1]: " + line;
    require(launches(summed_up(bytes + again, 1 << 16)) == launches(once), "a job counts twice");
}

// Members of a survey.
Strings survey_pieces(const std::string& before, const std::string& after) {
    Strings pieces{
        R"("adapters":[{"name":"mlx5_0"}])",
        R"("adapters":[{"name":"\u00ff\u001b","skipped":"usnic"}])",
        R"("adapters":[{"ports":[{"state":"ACTIVE","link_layer":"InfiniBand"}],"trial":{"state":"passed"}}])",
        R"("adapter":0,"ending":"killed")",
        R"("adapter":0,"ports":[{"number":1,"state":"ACTIVE","link_layer":"InfiniBand"}])",
        R"("adapter":0,"ports":[{"state":"ACTIVE","link_layer":"Ethernet","lacks_gid_table":true}])",
        R"("adapter":1,"ports":[{"state":"DOWN","link_layer":"Ethernet","netdev":"eth0"}])",
        R"("adapter":0,"trial":{"state":"failed","step":"node","errno":13})",
        R"("adapter":0,"trial":{"state":"failed","step":"cq","nth":-1,"amount":-1})",
        R"("adapter":0,"trial":{"state":"passed","step":"close"})",
        R"("adapter":0,"hardware":{"driver":"mlx4","pcie_mbps":1})",
        R"("adapter":0,"device_node":{"path":"/dev/x","numbers":"1:2","mode":-1})",
        R"("host":{"library_error":"gone","memory":72057594037927936,"page_size":4096,"log_num_mtt":1,"log_mtts_per_seg":0})",
        R"("host":{"memory":18446744073709551615})",
        R"("bare_cards":[{"pci_address":"0:1","kind":"fabric"}])",
        R"("stale_entries":[{"file":"f"}])",
        R"("gpus":[{"pci_addresses":["0:2"],"access":"closed_module"}])",
        R"("adapter":0,"readings":[{"port":1,"values":{"link_downed":255},"rises":[{"counter":"link_downed","amount":72057594037927936,"age":-1}]}])",
        R"("stage":"adapters")",
        R"("stage":"finished")"};
    for (std::string& piece : pieces) piece = before + piece + after;
    return pieces;
}

}  // namespace

const std::vector<Property>& properties() {
    static const std::vector<Property> all{
        {"sizes",
         sizes,
         {"0", "1", "64", "16777215", "9999999999", ".", "5", " ", "K", "m", "G", "T", "iB", "B",
          "-1", "unlimited"}},
        {"settings",
         settings,
         {"mode=strict",
          "memlock=",
          "min_memlock=",
          "nofile=",
          "ports=",
          "min_rate=",
          "timeout=",
          "ignore=",
          "ignore_devices=",
          "user_modes=",
          "health_user=",
          "nodes=",
          "n[1-3]",
          "*",
          "8",
          ".5",
          " MiB",
          "ms",
          "a:1",
          "shm-low",
          "off",
          "none",
          "unset",
          ",",
          "=",
          " ",
          "\"",
          "'",
          "#",
          "\n",
          "\n",
          "\r"}},
        {"host_lists",
         host_lists,
         {"n", "N", "1", "01", "[1-3]", "[08-11,20]", "[0]", "[", "]", "-", ",", "*", "9",
          "999999999999999999"}},
        {"pmi_replies",
         pmi_replies,
         {"cmd=response_to_init\n",
          "cmd=my_kvsname kvsname=", "cmd=get_result value=", "cmd=barrier_out", " rc=1",
          " msg=", "(vector,(", "0,2,1", "2147483647,", "),(", "))", "x", "\n", "\n"}},
        {"dat_conf",
         dat_conf,
         {"a u2.0 nonthreadsafe default lib.so dapl.2.0 ", "\"ib0 0\"", "\"mlx4_0 1\"", " \"\"",
          "\"", "#", "\t", "\n", "\r", "x"}},
        {"resources",
         resources,
         {"nodes=", "other=", "ib-preflight=", "off", "1", "2", ":ppn=8", "+", ",", "=", "/", "\n",
          "n2"}},
        {"probe_replies", probe_replies, survey_pieces("{", "}\n")},
        {"captures", captures, survey_pieces("", ",")},
        {"summaries",
         summaries,
         {R"({"schema":1,"node":"n1","verdict":"pass",)", R"({"schema":2,"node":"n2",)",
          R"("findings":[)", R"({"code":"x","severity":"note"})",
          R"("adapters":[{"firmware":"1","ports":[{"counted":true,"usable":true,"rate_gbps":1e308}]}],)",
          R"({"schema":1,"node":"n3","verdict":"fail","adapters":[{"name":"a","guid":"\u001b","ports":[{"counted":true,"usable":true,"port":1,"mtu":9}]}],"findings":[{"subject":"a:1"}]})",
          "]}", "]}\n", "{", "[", "\"", "\\", "0: ", "n1: ", "n1.a: ", R"("schema":)",
          "clush: n[1-2]: exited", "\n", "\r\n"}},
        {"logs",
         logs,
         {"job=1 step=0 user=a mode=fix outcome=started findings=port-down",
          "job=- step=run mode=strict outcome=refused findings=",
          " node=n[1-3]",
          " node=-",
          " would_refuse=",
          "port-down",
          " outcome=off",
          "-",
          ",",
          "n1: ",
          "Mar  1 10:00:00 n1 ",
          "daemon.warn ",
          "ib-preflight: ",
          "sshd[1]: ",
          "<28>1 - n1 ib-preflight - - ",
          "[a b] ",
          "message repeated 2 times: [ ",
          "]",
          R"({"MESSAGE":")",
          "\"}",
          "{",
          "-- No entries --",
          "\033[0;1m",
          "clush: n1: exited",
          "\n",
          "\n"}},
        whole_findings(),
        histories(),
        fabric_messages(),
        job_files(),
        job_variable_values(),
        job_logs(),
    };
    return all;
}

}  // namespace ibp
