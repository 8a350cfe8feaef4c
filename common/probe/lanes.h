#pragma once

#include <functional>
#include <string>

namespace ibp {

// Calls `work` with each number below `count`, in child processes that take one after another. Two
// are enough while they get on. More are started whenever they all stall or one dies, so no item's
// hang or crash keeps another from its turn. `died` is told of an item that took its process along.
void run_in_lanes(std::size_t count, const std::function<void(std::size_t)>& work,
                  const std::function<void(std::size_t, const std::string& ending)>& died);

}  // namespace ibp
