#pragma once

namespace ibp {

// Loads libpmix, and answers the PMI-1 requests on channel_fd with it until that is closed.
//
// libpmix starts threads, and its calls may wait for ever, so this belongs in a Child.
// Beyond PMI-1, "cmd=get_place" gives rank=, size= and local_rank=, and "cmd=get_host rank=N" gives
// host=. An error's msg= has '+' for each space.
[[noreturn]] void bridge_to_pmix();

}  // namespace ibp
