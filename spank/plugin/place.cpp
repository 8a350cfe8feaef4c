#include "place.h"

#include <fcntl.h>

#include "os/files.h"

namespace ibp {
namespace {

// Above those that a child's start overwrites.
Fd handle_on(const std::string& path) {
    const Fd file(open(path.c_str(), O_PATH | O_CLOEXEC));
    return Fd(fcntl(file.get(), F_DUPFD_CLOEXEC, channel_fd + 1));
}

bool change_root(const Fd& folder) { return fchdir(folder.get()) == 0 && chroot(".") == 0; }

// Not by the mount namespace, since Slurm can give a job one of its own with the host's files.
bool has_left(const Fd& root) {
    struct stat then {};
    struct stat now {};
    return fstat(root.get(), &then) == 0 && stat("/", &now) == 0 &&
           (then.st_dev != now.st_dev || then.st_ino != now.st_ino);
}

}  // namespace

bool pyxis_is_loaded() {
    return holds(read_file("/proc/self/maps", 1 << 22).text, "/spank_pyxis.so");
}

bool names_an_image(spank_t spank) {
    if (!pyxis_is_loaded()) return false;
    // Slurm finds an option by its name, whichever plugin it belongs to.
    const auto was_given = [&](const char* name) {
        spank_option option{const_cast<char*>(name), nullptr, nullptr, 0, 0, nullptr};
        return spank_option_getopt(spank, &option, nullptr) == ESPANK_SUCCESS;
    };
    const auto is_set = [&](const char* name) { return !job_variable(spank, name).empty(); };
    return was_given("container-image") || was_given("container-name") ||
           is_set("PYXIS_CONTAINER_IMAGE") || is_set("PYXIS_CONTAINER_NAME") ||
           is_set(image_variable);
}

Place::Place(const SlurmStep& step) {
    if (step.plan.mode == Mode::off || !has_left(step.host_root)) return;
    image_root_ = handle_on("/");
    working_folder_ = handle_on(".");
    if (image_root_ && working_folder_ && change_root(step.host_root)) {
        if (read_link("/proc/self/ns/net") != step.host_network) {
            obstacle_ = "its container has a network of its own";
        }
        return;
    }
    // A failed chroot must not leave the job in the host's folder.
    if (image_root_ && working_folder_ && fchdir(working_folder_.get()) != 0) _exit(1);
    image_root_ = Fd();
    if (!exists(installed_launch())) obstacle_ = "the host's files are out of its reach";
}

Place::~Place() {
    if (!in_image() || enter_image()) return;
    // Or the job would run on the host's files.
    slurm_error("ib-preflight: cannot return to the container: %s", error_text(errno).c_str());
    _exit(1);
}

bool Place::enter_image() const {
    return change_root(image_root_) && fchdir(working_folder_.get()) == 0;
}

Reply Place::ask_in_image(const Request& request, const Strings& environment) const {
    const Strings command{installed_launch()};
    Child launch([&] {
        const Fd program = handle_on(command[0]);
        // The loader says there what the image lacks.
        dup2(channel_fd, STDERR_FILENO);
        dup2(channel_fd, STDOUT_FILENO);
        if (enter_image()) {
            fexecve(program.get(), c_strings(command).data(), c_strings(environment).data());
        }
        write_all(channel_fd, errno == ENOENT ? "it lacks glibc's loader" : error_text(errno));
        _exit(127);
    });
    return ask(launch, request, false);
}

}  // namespace ibp
