#pragma once

// The grammars of the lists in a job's variables. In all of them spaces and quotes count.

#include "text/text.h"

namespace ibp {

struct Selection {
    enum class Match { prefix, whole_name, as_ucx };

    // Whether one item, "device" or "device:port", names a port. A `number` of 0 stands for any.
    bool matches(const std::string& item, const std::string& device, int number) const;
    bool picks(const std::string& device, int number = 0) const;

    Strings items;
    Match match = Match::whole_name;
    bool excludes = false;
    bool everything = false;
    Strings unread = {};  // items past the library's limit
};

// What was probably meant by an item with a stray sign, space or quote.
std::string without_strays(const std::string& item);

// "a,b" picks those, and "^a,b" all but those.
Selection plain_list(std::string_view value);
// For a list that knows no "^".
Selection names_between(char separator, std::string_view value);

Selection nccl_devices(std::string_view value);
Selection nccl_interfaces(std::string_view value);
// As UCX 1.22 reads it, which takes all that earlier releases do.
Selection ucx_devices(std::string_view value);

}  // namespace ibp
