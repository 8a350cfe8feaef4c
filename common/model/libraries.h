#pragma once

// What NCCL and UCX choose on a port, where the job leaves it to them.

#include "model/variables.h"

namespace ibp {

std::string name_of(Library library);

// Those that the job shows, by a variable or for NCCL by a GPU, and does not keep off verbs.
std::vector<Library> libraries_shown(const JobSettings& settings, bool has_gpu);

AddressWishes wishes_of(Library library, const JobSettings& settings);
// NVSHMEM searches as NCCL does, by variables with another `prefix`.
AddressWishes gid_search_of(const std::string& prefix, const JobSettings& settings);

// Where no index is forced. `table` has the entries that are not empty, in order.
int own_roce_gid(const AddressWishes& wishes, const std::vector<RoceGid>& table);

// Forced or not. -1 if the table has no such key. It asks for no more entries than it must.
int own_key_index(const AddressWishes& wishes, bool ethernet, int count,
                  const std::function<int(int)>& key_at);

// `vendor_file` is the text of the device's tc/PORT/traffic_class, which NVIDIA's own driver has.
std::uint8_t traffic_class_of(const AddressWishes& wishes, bool roce_v2,
                              const std::string& vendor_file);

}  // namespace ibp
