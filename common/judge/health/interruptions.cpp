#include "judge/health/interruptions.h"

#include <cerrno>

#include "judge/rules.h"
#include "model/keyed.h"

namespace ibp {

namespace {

// A marked port as it is now. What is gone, or was not read, is null.
struct MarkedPort {
    MarkedPort(const PortMark& mark, const Survey& survey) : before(mark.reading) {
        adapter = find_where(survey.adapters, [&](auto& one) { return one.name == mark.adapter; });
        if (adapter == nullptr) return;
        port = find_where(adapter->ports, [&](auto& one) { return one.number == before.port; });
        if (port != nullptr) now = reading_of(*adapter, *port);
    }

    std::int64_t rise_of(const std::string& counter) const {
        return now == nullptr ? 0 : now->rise_since(before, counter);
    }

    const Reading& before;
    const Adapter* adapter = nullptr;
    const Port* port = nullptr;
    const Reading* now = nullptr;
};

// Any other error may come from a limit, or from who is looking.
std::string why_it_is_broken(const MarkedPort& port, bool timed_out) {
    if (port.adapter == nullptr) return "the adapter is gone";
    const Trial& trial = port.adapter->trial;
    if (timed_out && trial.state == Trial::State::running && trial.step != Step::queued) {
        return "its driver does not answer";
    }
    if (trial.state == Trial::State::failed && trial.step >= Step::node &&
        contains(std::array{EIO, ENODEV, ENXIO, ETIMEDOUT}, trial.error)) {
        return "its driver says: " + error_text(trial.error);
    }
    // Only the adapter's part, since a container need not show the network interface.
    const std::string was = split(port.before.instance, ',')[0];
    const std::string is = port.now == nullptr ? "" : split(port.now->instance, ',')[0];
    return was.empty() || is.empty() || was == is ? "" : "its driver was started anew";
}

std::string what_befell(const MarkedPort& port, bool timed_out, std::int64_t seconds) {
    const bool is_down = port.port != nullptr && !port.port->state.empty() && !port.port->active();
    if (is_down || port.rise_of(outage_counter) > 0) return "went down";
    const std::string broken = why_it_is_broken(port, timed_out);
    if (!broken.empty()) return "stopped working (" + broken + ")";
    Strings rises;
    for (const CounterEntry& counter : counter_table) {
        const std::int64_t rise = port.rise_of(counter.name);
        if (counts_errors(counter, *port.adapter) &&
            rise > counter.sound * (1 + seconds / one_hour)) {
            rises.push_back(counter.name + (" +" + std::to_string(rise)));
        }
    }
    return rises.empty() ? "" : "counted link errors (" + join(rises, ", ") + ")";
}

bool has_given_up(const MarkedPort& port) {
    constexpr std::int64_t most_retries = 7;
    constexpr const char* on_newer_mlx5 = "req_transport_retries_exceeded";
    if (port.before.values.count(on_newer_mlx5) > 0) return port.rise_of(on_newer_mlx5) > 0;
    // Timeouts alone add up over days. Soft-RoCE, though, takes seven retries to mean for ever.
    return (port.rise_of("local_ack_timeout_err") >= most_retries &&
            port.rise_of("req_cqe_error") > 0) ||
           port.rise_of("max_retry_exceeded") > 0 || port.rise_of("retry_exceeded_err") > 0 ||
           port.rise_of("completer_retry_err") >= most_retries;
}

}  // namespace

std::string write_marks(const Facts& facts, const Census& census) {
    LinkMarks marks{{}, facts.environment, facts.time.value_or(0)};
    const JobSettings variables = settings_of_job(facts);
    for (const PortView& view : census.ports) {
        if (!census.has_rdma || !view.serves() || !job_selects(variables, view)) continue;
        const Reading* reading = reading_of(*view.adapter, *view.port);
        marks.ports.push_back({view.adapter->name, reading != nullptr ? *reading : Reading()});
        marks.ports.back().reading.port = view.port->number;
    }
    return marks.ports.empty() ? "" : keyed::write(marks);
}

std::vector<Interruption> interruptions_since(const LinkMarks& marks, const Facts& facts) {
    std::vector<Interruption> found;
    // Until then, an adapter that is not listed may only not have been reached.
    if (!facts.survey || facts.survey->stage < Stage::library) return found;
    const std::int64_t seconds = std::max<std::int64_t>(facts.time.value_or(0) - marks.time, 0);
    for (const PortMark& mark : marks.ports) {
        const MarkedPort port(mark, *facts.survey);
        const std::string what = what_befell(port, facts.survey->timed_out, seconds);
        if (what.empty()) continue;
        const std::string name = mark.adapter + ":" + std::to_string(mark.reading.port);
        const std::int64_t outages =
            port.now == nullptr ? 0 : value_or(port.now->values, outage_counter);
        found.push_back({{Code::link_interrupted, about_ports({name}),
                          name + " " + what + " while this step ran, which may be why it failed"},
                         name + " " + std::to_string(outages)});
    }
    return found;
}

bool retries_ran_out(const LinkMarks& marks, const Facts& facts) {
    return facts.survey && any(marks.ports, [&](const PortMark& mark) {
               return has_given_up({mark, *facts.survey});
           });
}

}  // namespace ibp
