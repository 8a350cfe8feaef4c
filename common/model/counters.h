#pragma once

// The counters that `health` watches, and what their rises add up to.

#include "model/facts.h"

namespace ibp {

// In seconds.
inline constexpr std::int64_t one_hour = 3600;
inline constexpr std::int64_t one_day = 24 * one_hour;

// InfiniBand's name for them, whichever file they were read from.
inline constexpr const char* outage_counter = "link_downed";
inline constexpr const char* crc_counter = "rx_crc_errors";

struct CounterEntry {
    const char* name;
    std::int64_t maximum;  // where it sticks on InfiniBand; 0 for a network interface's
    std::int64_t sound;    // the most that a sound link counts in an hour
};

// Discards, waits and retries are left out, since congestion and other nodes' faults raise them.
inline constexpr CounterEntry counter_table[] = {
    {outage_counter, 255, 0},
    {"symbol_error", 65535, 120},
    {"port_rcv_errors", 65535, 120},
    {"link_error_recovery", 255, 10},
    {"local_link_integrity_errors", 15, 1},
    {"excessive_buffer_overrun_errors", 15, 1},
    {crc_counter, 0, 120},
};

// In hw_counters, of mlx5, bnxt_re and Soft-RoCE. They tell that a peer has stopped answering, and
// not why.
inline constexpr const char* retry_counters[] = {"req_transport_retries_exceeded",
                                                 "local_ack_timeout_err",
                                                 "req_cqe_error",
                                                 "max_retry_exceeded",
                                                 "retry_exceeded_err",
                                                 "completer_retry_err"};

// How long a rise of this counter is held against its port.
inline std::int64_t window_of(std::string_view counter) {
    return counter == outage_counter ? one_day : one_hour;
}

struct Tally {
    std::int64_t amount = 0;
    std::int64_t period = 0;     // up to now
    std::int64_t in_window = 0;  // the amount, thinned out if the period is longer than the window
};

// Of the periods that end now, the one in which the counter rose the most for its window.
inline Tally tally_of(const Reading& reading, const std::string& counter) {
    // So that no stored number can overflow what follows.
    constexpr std::int64_t most = std::int64_t{1} << 40;
    const std::int64_t window = window_of(counter);
    Tally sum;
    Tally worst;
    for (auto rise = reading.rises.rbegin(); rise != reading.rises.rend(); ++rise) {
        if (rise->counter != counter || rise->age >= window) continue;
        sum.amount = std::min(sum.amount + rise->amount, most);
        sum.period = std::max(sum.period, rise->age + rise->period);
        sum.in_window = sum.amount * window / std::max(sum.period, window);
        if (sum.in_window > worst.in_window) worst = sum;
    }
    return worst;
}

// Null if the port's counters were not read.
inline const Reading* reading_of(const Adapter& adapter, const Port& port) {
    return find_where(adapter.readings,
                      [&](const Reading& one) { return one.port == port.number; });
}

}  // namespace ibp
