#pragma once

// The probe's reply: lines of JSON, each of which adds to a Survey, in the keys of
// model/facts_keys.h. With the key "adapter", a line adds to the adapter of that index instead.
//
//     {"adapters":[{"name":"mlx5_0"}]}
//     {"adapter":0,"trial":{"step":"open"}}
//
// A line is one write, so the processes that probe adapters side by side can share a pipe, and
// what was sent before a hang or a crash still counts.

#include <string>
#include <string_view>

#include "model/facts.h"

namespace ibp {

void send(Stage stage);
void send(const Adapter& listed);
void send(const BareCard& card);
void send(const StaleEntry& entry);
void send(const Host& host);
void send(const JobFacts& job);
void send(const Gpus& gpus);
void send_unused_plugstack(const std::string& path);
void send_failure(const std::string& failure);

void send(std::size_t adapter, Adapter::Skipped skipped);
void send(std::size_t adapter, const Hardware& hardware);
void send(std::size_t adapter, const Port& port);
void send(std::size_t adapter, const DeviceNode& node);
void send(std::size_t adapter, const Trial& trial);
void send(std::size_t adapter, const Reading& reading);
void send_exhausted_cgroup(std::size_t adapter, const std::string& file);
void send_ending(std::size_t adapter, const std::string& ending);

// Takes any bytes. The survey ends before a line that is cut short or makes no sense.
Survey decode(std::string_view reply);

}  // namespace ibp
