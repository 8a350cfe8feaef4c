#include "job.h"

#include "os/identity.h"

namespace ibp {
namespace {

// "1:ppn=8" and "n17" are; "2:ppn=8" and "n17+n18" are not.
bool is_one_node(std::string_view request) {
    const std::string_view first = request.substr(0, request.find(':'));
    const bool count = first.find_first_not_of(decimal_digits) == std::string_view::npos;
    return !contains(request, '+') && (!count || first == "1");
}

}  // namespace

std::optional<TorqueJob> read_job(const Strings& arguments) {
    // The sixth is the queue. The seventh, the account, is lost by a wrapper that passes $*.
    if (arguments.size() < 6) return std::nullopt;
    // A node in doubt acts as a sister, which never exits with an error.
    return TorqueJob{arguments[0],
                     arguments[1],
                     arguments[2],
                     arguments[3],
                     arguments[4],
                     environment_value("PBS_O_WORKDIR"),
                     environment_value("PBS_NODENUM") == "0"};
}

Resources parse_resources(std::string_view list) {
    constexpr std::string_view asks = "ib-preflight=";
    Resources resources;
    for (const std::string& item : split(list, ',')) {
        const std::string key = item.substr(0, item.find('='));
        const std::string value = item.substr(std::min(item.size(), key.size() + 1));
        if (key == "procs" ||
            (one_of(key, {"nodes", "neednodes", "nodect"}) && !is_one_node(value))) {
            resources.one_node = false;
        }
        if (key != "other") continue;
        // Sites keep their own words in `other` too, with colons between them.
        for (const std::string& word : nonempty_pieces(value, ':')) {
            if (!starts_with(lower(word), asks)) continue;
            resources.mode = word.size() > asks.size() ? word.substr(asks.size()) : " ";
        }
    }
    return resources;
}

}  // namespace ibp
