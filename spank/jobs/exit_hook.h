// What root does once a step has ended that met a fault of its node, or of a link. The job's word
// decides only whether root looks, and never what it finds.
#pragma once

#include "os/deadline.h"
#include "os/fd.h"
#include "settings/load.h"

namespace ibp {

// The command's operands are: when the step began, the job's uid, the job as scontrol knows
// it or else "", and the words of the plugin's line.
inline constexpr const char* step_ended_subcommand = "--internal-step-ended";
// It has the job's id in this variable if the node's links are to be retested too.
inline constexpr const char* retest_variable = "IB_PREFLIGHT_RETEST";

// This one becomes the job's user. Its operands are the job's uid and gid, and the numbers of a
// FailedStep. It reads a Request and the launch's marks, tells the job on stderr, and may answer
// with one of these two words.
inline constexpr const char* step_failed_subcommand = "--internal-step-failed";
inline constexpr const char* look_word = "look";
inline constexpr const char* retest_word = "retest";

// Of a step of ours: `retest_word` on the nodes that a job blames, or `last_test_event`.
inline constexpr const char* purpose_variable = "IB_PREFLIGHT_PURPOSE";
inline constexpr const char* last_test_event = "last-test";
// The step that checks a batch job's nodes has that name of the job in this variable.
inline constexpr const char* job_name_variable = "IB_PREFLIGHT_JOB";

// The job holds its node meanwhile, and Slurm's default UnkillableStepTimeout is 60 s.
inline constexpr Milliseconds time_for_exit_hook(43'000);
inline constexpr Milliseconds time_for_a_failed_step(40'000);

inline Milliseconds time_of_day() {
    return std::chrono::duration_cast<Milliseconds>(
        std::chrono::system_clock::now().time_since_epoch());
}

// slurmstepd is still in its step's cgroups, whose limits on memory and devices are the job's
// choice.
void leave_the_step();

// What has been done lately for which job on this node, so that its other steps do not repeat it.
// Root only appends to it. It has no lock, since a user could stop the process that held one.
Fd open_events();
void record_event(const Fd& events, const std::string& event);

enum class NodeFate : char { out_of_service = 'o', fit = 'f', left = 'l', left_while_busy = 'b' };

// Checks this node, and drains it if it is broken. Steps that end together share one check.
NodeFate check_and_drain(const Configuration& configuration, const std::string& node,
                         Milliseconds step_began, Deadline deadline);

// The same for its links, which a job has blamed, after the node itself was found fit. `words` are
// those of the plugin's line. Whatever jobs say, a node does this once in ten minutes at most.
NodeFate retest_and_drain(const Configuration& configuration, const Strings& words,
                          const std::string& node, const std::string& job, Milliseconds step_began,
                          Deadline deadline);
inline constexpr const char* retest_lock_path = "/run/ib-preflight.retest";

}  // namespace ibp
