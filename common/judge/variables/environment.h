#pragma once

// What the rules for the job's own settings share. Each family of libraries has a file of rules.

#include "judge/rules.h"
#include "judge/variables/selection.h"
#include "model/libraries.h"

namespace ibp {

// A port as a job's library would find it.
struct JobPort : PortView {
    // A port is excused if too little is known of it, or if a finding already blames the node.
    enum class State { works, excused, down, hidden, no_gid };

    State state = State::excused;

    bool works() const { return state == State::works; }
    bool may_work() const { return works() || state == State::excused; }
    bool is_efa() const { return port->link_layer == "Unknown"; }
    // By the start of its driver's name, or of its own: "mlx5".
    bool is_made_as(std::string_view family) const {
        return starts_with(adapter->hardware.driver, family) || starts_with(adapter->name, family);
    }
    // An adapter on the PCI bus whose driver is not known may be of any make.
    bool may_be_mlx5() const {
        return is_made_as("mlx5") ||
               (!adapter->pci_address.empty() && adapter->hardware.driver.empty());
    }
    bool has_roce_address() const { return port->address_gid >= 0; }
    bool is_picked_by(const Selection& list) const {
        return list.picks(adapter->name, port->number);
    }
};
using JobPorts = std::vector<JobPort>;

// A value that would work on this node.
struct Advice {
    std::string value;
    bool is_default = false;  // so that it is enough to unset the variable
};
inline Advice back_to_default(std::string value) { return {std::move(value), true}; }
inline Advice value_or_default(const std::string& value) { return {value, value.empty()}; }

struct JobReview {
    JobReview(const Evidence& evidence, Findings& all);

    // The working ports that a list leaves the job. One that does not count must be named.
    JobPorts used_under(const Selection& list) const;
    JobPorts working_ports() const { return used_under(plain_list("")); }
    // Whether a port that counts is of this kind, and may work.
    bool has_port(const std::function<bool(const JobPort&)>& test) const;

    // The job shows it; or whoever asked has shown none, and may go on to use either.
    bool may_use(Library library) const;

    // `harm` follows "NAME=value".
    void warn(Code code, const Assignment& variable, const std::string& harm, const Advice& advice);

    const JobFacts& facts;
    const JobSettings settings;
    const bool asked;
    const bool asked_on_a_gpu_node;
    // A finding says that the node has lost an adapter, so a name that is absent may be right.
    const bool lost_an_adapter;
    JobPorts ports;
    Findings& findings;
};

// device_lists.cpp

struct DeviceList {
    Assignment variable;
    Selection selection;
    std::string library;
    std::function<std::string(const JobPorts&)> spell;
    // Why an item that looks right has no effect; empty if it has.
    std::function<std::string(const std::string&)> why_void = {};
    Strings not_ports = {};  // items that rightly name no port
    bool takes_ports_without_gid = false;
};
void judge_device_list(JobReview& job, const DeviceList& list);
// A colon and the reason, if an item has a stray sign, space or quote; else empty.
std::string why_list_is_misread(const Selection& list);
// "mlx5_0:1,mlx5_1:1"
inline std::string comma_separated(const JobPorts& ports) { return join(names_of(ports), ","); }

// port_tables.cpp

void judge_gid_index(JobReview& job, const std::string& name, const JobPorts& ports,
                     const std::string& automatic);
// Where no index is forced, and the library's own search ends at a GID that is not routed.
void judge_gid_search(JobReview& job, const std::string& library, const AddressWishes& wishes,
                      const JobPorts& roce);
void judge_key_index(JobReview& job, const std::string& name, const JobPorts& ports);
void judge_key(JobReview& job, const std::string& name, const JobPorts& ports);

// The node's network interfaces

bool has_interface(const JobFacts& facts, const std::string& interface);
bool has_address(const JobFacts& facts, const std::string& interface);
// As NCCL chooses: IPoIB, or else the first that the list `otherwise` picks, or else empty.
std::string first_interface(const std::vector<InterfaceAddress>& addresses, const char* otherwise);
// The one through which other nodes are most likely reached; empty if there is none.
std::string best_interface(const std::vector<InterfaceAddress>& addresses);
// "there is no interface eth2; eth1 has no IP address"
std::string why_unusable(const JobFacts& facts, const Strings& interfaces);

void judge_nccl(JobReview& job);
void judge_nvshmem(JobReview& job);
void judge_ucx(JobReview& job);
void judge_libfabric(JobReview& job);
void judge_open_mpi(JobReview& job);
void judge_mvapich(JobReview& job);
void judge_gloo(JobReview& job);

}  // namespace ibp
