#include "model/history.h"

#include "model/counters.h"
#include "model/keyed.h"

namespace ibp {

// Raised only if an earlier release would misread the file; a new key needs no new version.
constexpr int history_version = 1;

namespace {

bool in_one_boot(const Moment& before, const Moment& now) {
    return before.boot_id == now.boot_id && before.uptime <= now.uptime;
}

void let_time_pass(History& history, const Moment& now) {
    const bool same_boot = in_one_boot(history.written, now);
    const std::int64_t passed = same_boot ? now.uptime - history.written.uptime
                                          : std::max(now.uptime, now.time - history.written.time);
    const auto expired = [](const Rise& rise) { return rise.age >= window_of(rise.counter); };
    for (PortHistory& port : history.ports) {
        port.age += passed;
        for (Rise& rise : port.reading.rises) rise.age += passed;
        remove_where(port.reading.rises, expired);
        // A reboot takes the link down, and may or may not reset the counters.
        if (!same_boot) port.reading.values.clear();
        port.reading.refused = port.reading.refused && same_boot;
    }
    history.written = now;
}

// Rises that lie close together become one, so the file stays small however often `health` runs.
void add_rise(std::vector<Rise>& rises, Rise rise) {
    const auto last = std::find_if(rises.rbegin(), rises.rend(), [&](const Rise& earlier) {
        return earlier.counter == rise.counter;
    });
    if (last != rises.rend() && last->age + last->period <= window_of(rise.counter) / 24) {
        rise.amount += last->amount;
        rise.period = last->age + last->period;
        rises.erase(std::next(last).base());
    }
    rises.push_back(std::move(rise));
}

void add_rises(PortHistory& port, const Reading& now, bool active) {
    const std::int64_t outages = now.rise_since(port.reading, outage_counter);
    // A link that goes down or comes up counts errors as it does so.
    const bool stayed_up = port.active && active && outages <= 0;
    for (const CounterEntry& counter : counter_table) {
        const std::string name = counter.name;
        const std::int64_t rise = now.rise_since(port.reading, name);
        if (rise > 0 && (stayed_up || name == outage_counter)) {
            add_rise(port.reading.rises, {name, rise, 0, port.age});
        }
    }
}

void take_reading(PortHistory& port, const Reading& now, bool active) {
    port.was_active = has_worked(port) || active;
    // A port that has answered before is not given up for one error.
    if (now.refused && port.answered && port.age < one_day) return;
    if (port.reading.instance == now.instance) add_rises(port, now, active);
    port.reading = {now.port, now.instance, now.values, now.refused, port.reading.rises};
    port.active = active;
    port.answered = !now.values.empty();
    port.age = 0;
}

std::string lasting_name(const Adapter& adapter) {
    const std::string card(trim(adapter.hardware.guid + " " + adapter.pci_address));
    return card.empty() ? adapter.name : card;
}

PortHistory take_out(std::vector<PortHistory>& ports, const Adapter& adapter, int number) {
    const std::string card = lasting_name(adapter);
    const auto is_it = [&](const PortHistory& port) {
        return port.card == card && port.reading.port == number;
    };
    const auto found = std::find_if(ports.begin(), ports.end(), is_it);
    PortHistory port;
    if (found != ports.end()) {
        port = std::move(*found);
        ports.erase(found);
    }
    port.card = card;
    port.device = adapter.name;
    return port;
}

}  // namespace

std::string write_history(History history) {
    history.version = history_version;
    return keyed::write(history) + "\n";
}

std::optional<History> read_history(std::string_view text) {
    const auto history = keyed::parse<History>(text);
    return history && history->version == history_version ? history : std::nullopt;
}

Strings refusing_ports(History history, const Moment& now) {
    let_time_pass(history, now);
    Strings names;
    for (const PortHistory& port : history.ports) {
        if (!port.reading.refused || port.age >= one_day) continue;
        names.push_back(port.device + ":" + std::to_string(port.reading.port));
    }
    return names;
}

bool has_seen_active(const History& history, const Adapter& adapter, int port) {
    return any(history.ports, [&](const PortHistory& seen) {
        return seen.card == lasting_name(adapter) && seen.reading.port == port && has_worked(seen);
    });
}

void remember(History& history, Survey& survey, const Moment& now) {
    let_time_pass(history, now);
    std::vector<PortHistory> unread = std::exchange(history.ports, {});
    for (Adapter& adapter : survey.adapters) {
        for (Reading& reading : adapter.readings) {
            const bool active = any(adapter.ports, [&](const Port& port) {
                return port.number == reading.port && port.active();
            });
            PortHistory& port = history.ports.emplace_back(take_out(unread, adapter, reading.port));
            take_reading(port, reading, active);
            reading.rises = port.reading.rises;
        }
    }
    for (PortHistory& port : unread) {
        if (port.age < one_day && history.ports.size() < max_ports) {
            history.ports.push_back(std::move(port));
        }
    }
}

}  // namespace ibp
