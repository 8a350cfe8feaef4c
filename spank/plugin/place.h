// Where a task runs. pyxis moves it into an image in its own `task_init`, which may precede ours.
#pragma once

#include "launch/answer/answer.h"
#include "step.h"

namespace ibp {

// The step that checks a job's nodes has this variable if the job names an image.
inline constexpr const char* image_variable = "IB_PREFLIGHT_IMAGE";

bool pyxis_is_loaded();
// By pyxis's options and variables, whether or not the task has entered it yet.
bool names_an_image(spank_t spank);

// While this lives, a task that is in an image has the host's files again, and so our programs and
// Slurm's. It needs the capabilities that the task holds in the image's user namespace until exec.
class Place {
public:
    explicit Place(const SlurmStep& step);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    bool in_image() const { return static_cast<bool>(image_root_); }
    // Why not even the host can be checked from here; empty if it can.
    const std::string& obstacle() const { return obstacle_; }

    // Runs the host's program `launch` on the image's files, with the image's loader and libraries.
    Reply ask_in_image(const Request& request, const Strings& environment) const;

private:
    bool enter_image() const;

    Fd image_root_, working_folder_;
    std::string obstacle_;
};

}  // namespace ibp
