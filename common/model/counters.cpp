#include "model/counters.h"

namespace ibp {

Tally tally_of(const Reading& reading, const std::string& counter) {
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

const Reading* reading_of(const Adapter& adapter, const Port& port) {
    for (const Reading& reading : adapter.readings) {
        if (reading.port == port.number) return &reading;
    }
    return nullptr;
}

}  // namespace ibp
