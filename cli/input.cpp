#include "input.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "os/privilege.h"

namespace ibp {

void InputFile::open() {
    if (fd || error != 0) return;
    struct stat status {};
    const int flags = stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode) ? O_NONBLOCK : 0;
    fd = Fd(path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_NOCTTY | flags));
    if (!fd) error = errno;
}

std::vector<InputFile> open_and_give_up_root(const Strings& paths) {
    auto files =
        mapped(paths.empty() ? Strings{"-"} : paths, [](auto& path) { return InputFile{path}; });
    if (rlimit now{}; geteuid() == 0 && getrlimit(RLIMIT_NOFILE, &now) == 0) {
        // Only CAP_SYS_RESOURCE may pass the hard limit.
        const rlimit hard{now.rlim_max, now.rlim_max};
        const rlimit more{now.rlim_max + files.size(), now.rlim_max + files.size()};
        if (setrlimit(RLIMIT_NOFILE, &more) != 0) setrlimit(RLIMIT_NOFILE, &hard);
        // Held meanwhile, so that what follows has descriptors even if the files take all others.
        const Fd spare[] = {Fd(dup(STDERR_FILENO)), Fd(dup(STDERR_FILENO))};
        for (InputFile& file : files) file.open();
    }
    give_up_root();
    return files;
}

}  // namespace ibp
