// While an upgrade is being unpacked, the plugin of release 1.0 can start this command. It passes
// positional arguments, and judges a reply of tab-separated lines: "KIND ADAPTER FIELD...".

#include <unistd.h>

#include "commands.h"
#include "model/phrases.h"
#include "os/files.h"

namespace ibp {
namespace {

constexpr int exit_timed_out = 124;

std::string field(const std::string& text) { return text.substr(0, 700); }
std::string field(std::int64_t number) { return std::to_string(number); }

template <class... Fields>
void send_record(const char* kind, std::size_t adapter, const Fields&... fields) {
    write_all(reply_fd, join({kind, std::to_string(adapter), field(fields)...}, "\t") + "\n");
}

// That release counts from "queued" to "close" without "list".
int number_of(Step step) {
    if (step == Step::list) step = Step::open;
    return static_cast<int>(step) - (step > Step::list ? 1 : 0);
}

void send_adapter(const Adapter& adapter, std::size_t index) {
    const Hardware& hardware = adapter.hardware;
    const DeviceNode& node = adapter.node;
    const Trial& trial = adapter.trial;
    send_record("listed", 0, adapter.name, adapter.skipped != Adapter::Skipped::no);
    for (const Port& port : adapter.ports) {
        if (port.lacks_gid_table) continue;
        send_record("port", index, port.number, port.state, port.physical,
                    port.link_layer.empty() ? "Ethernet" : port.link_layer, port.rate,
                    port.gid_prefix, port.netdev, port.address_gid, port.lacks_address);
    }
    send_record("hardware", index, hardware.driver, hardware.firmware, hardware.pcie,
                hardware.pcie_rate);
    send_record("node", index, node.path, node.numbers, node.mode, node.owner, node.group);
    send_record("trial", index, static_cast<int>(trial.state), number_of(trial.step),
                describe_last_step(adapter), trial.pinned, trial.error, trial.detail);
    if (!adapter.ending.empty()) send_record("died", index, adapter.ending);
}

void send_survey(const Survey& survey, const Strings& ignored) {
    for (std::size_t i = 0; i < survey.adapters.size(); ++i) send_adapter(survey.adapters[i], i);
    for (const BareCard& card : survey.bare_cards) {
        if (card.kind == BareCard::Kind::onboard || is_named_by(ignored, "", card.address)) {
            continue;
        }
        send_record("card", 0, card.address, card.bound_driver, card.module,
                    card.kind == BareCard::Kind::fabric);
    }
    const Host& host = survey.host;
    send_record("host", 0, host.library, host.library_error, host.memory, host.page_size,
                host.log_num_mtt, host.log_mtts_per_seg, host.shm_free, host.lacks_rdma_cm);
    send_record("progress", 0, describe(survey.stage), survey.failure, survey.finished());
}

}  // namespace

bool serve_first_release(const Strings& arguments) {
    if (arguments.size() < 7) return false;
    const auto timeout = to_number<int>(arguments[0]);
    const auto memlock = parse_count(arguments[3]);
    const auto depth = to_number<int>(arguments[4]);
    const auto to_register = parse_count(arguments[5]);
    if (!timeout || !memlock || !depth || !to_register) return false;
    const ProbeRequest request{arguments[1],
                               arguments[2],
                               "",
                               *memlock,
                               static_cast<Depth>(*depth),
                               *to_register,
                               nonempty_pieces(arguments[6], ','),
                               {"*"}};  // that release does not say which ports it wants
    leave_the_caller_behind();
    // A tenth of the time is kept for telling where the probe hung.
    const Deadline deadline(Milliseconds(*timeout - *timeout / 10));
    const Survey survey = survey_of(run_worker([&] { probe(request); }, deadline));
    send_survey(survey, request.ignore_devices);
    _exit(survey.timed_out ? exit_timed_out : 0);
}

}  // namespace ibp
