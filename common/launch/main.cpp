// The program `launch`, which the plugin and the Torque prologue start. It has only what the check
// of a job needs. Its arguments are the user and the group to become, if it is started as root.

#include "launch/check.h"
#include "os/child.h"
#include "os/privilege.h"

int main(int argc, char** argv) {
    const auto started = ibp::Deadline::Clock::now();
    if (argc < 1 || !ibp::is_socket(ibp::channel_fd)) return 2;
    return ibp::enter_as({argv + 1, argv + argc}) ? ibp::serve_launch(started) : 1;
}
