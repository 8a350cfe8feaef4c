#include "model/phrases.h"

#include <array>

namespace ibp {

std::string describe(Stage stage) {
    constexpr std::array phrases{"starting",
                                 "looking up the user",
                                 "listing the devices",
                                 "loading libibverbs and its providers",
                                 "trying the adapters",
                                 "ending"};
    return phrases.at(static_cast<std::size_t>(stage));
}

std::string describe_last_step(const Adapter& adapter) {
    constexpr std::array ordinals{"a", "the first", "the second", "the third", "the fourth"};
    const Trial& trial = adapter.trial;
    const auto nth = static_cast<std::size_t>(trial.nth);
    switch (trial.step) {
        case Step::queued:
            return "starting";
        case Step::sysfs:
        case Step::uverbs:
            return "reading its files in /sys";
        case Step::node:
            return "opening " + adapter.node.path;
        case Step::library:
        case Step::list:
        case Step::provider:
            return "getting the list of devices from libibverbs";
        case Step::open:
            return "opening the device";
        case Step::cq:
            return std::string("creating ") + ordinals.at(nth < ordinals.size() ? nth : 0) +
                   " completion queue (" + std::to_string(trial.amount) + " entries)";
        case Step::mr:
            return "registering " + describe_size(Limit{static_cast<rlim_t>(trial.amount)}) +
                   (trial.nth > 1 ? " more" : " of memory");
        case Step::qp:
            return "creating a queue pair";
        case Step::loopback:
            return "sending a message to itself";
        case Step::close:
            break;
    }
    return "closing the device";
}

}  // namespace ibp
