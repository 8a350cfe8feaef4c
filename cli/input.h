#pragma once

#include "os/fd.h"
#include "text/text.h"

namespace ibp {

struct InputFile {
    std::string path;  // "-" for standard input
    Fd fd = Fd();
    int error = 0;

    // Unless that was tried before. It does not wait for a FIFO's writer.
    void open();
};

// Standard input if there are no paths. Root opens them all now, and is then root no more.
std::vector<InputFile> open_and_give_up_root(const Strings& paths);

}  // namespace ibp
