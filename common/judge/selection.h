#pragma once

#include "text/text.h"

namespace ibp {

// A list in a variable of NCCL or UCX: "a,b" picks those, and "^a,b" picks all but those.
struct Selection {
    explicit Selection(std::string_view value) : excludes(starts_with(value, "^")) {
        value.remove_prefix(excludes ? 1 : 0);
        exact = starts_with(value, "=");
        names = nonempty_pieces(value.substr(exact ? 1 : 0), ',');
    }

    // For a list of "device" and "device:port". A `number` of 0 stands for any port. Unless
    // `whole_names`, a name is a prefix.
    bool picks(const std::string& device, int number, bool whole_names) const {
        const auto matches = [&](const std::string& name) {
            const Strings parts = split(name, ':');
            const bool port = parts.size() < 2 || number == 0 ||
                              to_number<int>(parts[1]).value_or(number) == number;
            return port && (whole_names ? device == parts[0] : starts_with(device, parts[0]));
        };
        return names.empty() || excludes != any(names, matches);
    }

    bool excludes;
    bool exact = false;
    Strings names;
};

}  // namespace ibp
