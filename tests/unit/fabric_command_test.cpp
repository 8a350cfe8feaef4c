// Where `fabric` starts a step of its own, and what it makes of srun's ending.

#include <sys/stat.h>

#include "support.h"

namespace ibp::fabric_command_test {

// In a job of three nodes, whose srun is this script.
Outcome in_job(const std::string& srun, const std::string& flags = "",
               const std::string& variables = "") {
    const TempFolder folder;
    chmod(folder.write("srun", "#!/bin/sh\n" + srun + "\n").c_str(), 0755);
    return shell("PATH=" + shell_word(folder.path()) +
                 ":$PATH SLURM_JOB_ID=7 SLURM_JOB_NUM_NODES=3 " + variables +
                 " ib-preflight fabric " + flags + " </dev/null");
}

TEST(FabricCommand, OutsideAJobShowsHowToStartIt) {
    const Outcome outcome = shell("env -u SLURM_JOB_ID ib-preflight fabric");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("srun -N64 --mpi=pmi2 ib-preflight fabric"));
}

TEST(FabricCommand, StartsOneRankOnEachNodeWithItsOwnFlags) {
    const Outcome outcome = in_job("echo \"$* $SLURM_LABELIO.\"; exit 1",
                                   "--bandwidth --format=json --min-ports=2", "SLURM_LABELIO=1");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out, StartsWith("--mpi=pmi2 --overlap "));
    EXPECT_THAT(outcome.out, HasSubstr(" --ntasks-per-node=1 --nodes=3 --ntasks=3 /"));
    EXPECT_THAT(outcome.out, HasSubstr(" fabric --min-ports 2 --format=json --bandwidth .\n"));
}

TEST(FabricCommand, TasksWithoutARendezvousStartNoStepsOfTheirOwn) {
    EXPECT_EQ(in_job("echo started", "", "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=3").status, 2);
    EXPECT_EQ(in_job("echo started", "", "SLURM_STEP_ID=4294967290").status, 0);
}

TEST(FabricCommand, AStepWithoutAReportIsUnknownWhateverSrunExitsWith) {
    for (const char* srun : {"exit 0", "exit 1", "kill -9 $$", "exec sleep 600 >&-"}) {
        const Outcome outcome = in_job(srun, "--format=json --fabric-timeout=1ms");
        EXPECT_EQ(outcome.status, 3) << srun;
        EXPECT_THAT(outcome.out, HasSubstr(R"("code":"peer-silent")")) << srun;
        EXPECT_THAT(outcome.out, HasSubstr(R"("exclude":"")")) << srun;
    }
    EXPECT_EQ(in_job("echo report; exit 137").status, 3);
}

TEST(FabricCommand, SrunsOwnFailureIsAnExitStatusUnderAHeadlineOfFabric) {
    const Outcome outcome = in_job("exit 255");
    EXPECT_EQ(outcome.status, 3);
    EXPECT_THAT(outcome.out, StartsWith("no node was tested\n\nunknown [peer-silent]"));
    EXPECT_THAT(outcome.out, HasSubstr("srun exited with status 255"));
    EXPECT_EQ(in_job("exit 2").status, 2);
}

}  // namespace ibp::fabric_command_test
