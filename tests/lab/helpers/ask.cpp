// Sends the request in a file to the launch program, as the plugin would.

#include "os/child.h"
#include "os/files.h"

int main(int argc, char** argv) {
    using namespace ibp;
    if (argc != 2) return 2;
    const Deadline deadline(Milliseconds(60'000));
    Child launch({IBP_LAUNCH}, {});
    launch.channel.send_line(std::string(trim(read_file(argv[1], 4096).text)), deadline);
    return launch.finish(deadline).ok() ? 0 : 1;
}
