#pragma once

// The probe's reply: lines of JSON, each of which adds to a Survey, in the keys of
// model/facts.h. With the key "adapter", a line adds to the adapter of that index instead.
//
//     {"adapters":[{"name":"mlx5_0"}]}
//     {"adapter":0,"trial":{"step":"open"}}
//
// A line is one write, so the processes that probe adapters side by side can share a pipe, and
// what was sent before a hang or a crash still counts.

#include "model/facts.h"
#include "model/keyed.h"
#include "os/child.h"
#include "os/files.h"

namespace ibp {

// `line` has what comes before the key.
template <class Value>
void send(const char* key, const Value& value, std::string line = "{") {
    keyed::append(keyed::append_key(line, key), value);
    keyed::close_list(line, '}');
    write_all(channel_fd, line += '\n');
}

// In a line each, so that none is too long.
template <class Item>
void send_each(const char* key, const std::vector<Item>& items) {
    for (const Item& item : items) send(key, std::vector{item});
}

template <class Value>
void send(std::size_t adapter, const char* key, const Value& value) {
    send(key, value, "{\"adapter\":" + std::to_string(adapter) + ",");
}

// Takes any bytes. The survey ends before a line that is cut short or makes no sense.
Survey decode(std::string_view reply);

}  // namespace ibp
