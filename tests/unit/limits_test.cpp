#include "limits/origin.h"
#include "propagation.h"
#include "support.h"

namespace ibp::limits_test {

constexpr rlimit low{64 * KiB, 64 * KiB};
constexpr rlimit soft_low{64 * KiB, RLIM_INFINITY};
constexpr rlimit none{RLIM_INFINITY, RLIM_INFINITY};

Origin::Kind traced(rlimit own, const std::vector<Ancestor>& ancestors, bool container = false) {
    return trace_origin(own, own.rlim_max != RLIM_INFINITY, ancestors, container).kind;
}

TEST(Raising, ReachesTheTargetAndNeverLowers) {
    const rlimit before = limit_of(0, RLIMIT_NOFILE);
    const rlimit start{100, before.rlim_max};
    ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &start), 0);
    EXPECT_THAT(
        raise_limits(0, targets_of(configured("memlock=0 nofile=200").settings, true)).also_raised,
        ElementsAre("nofile=200 nofile_was=100"));
    EXPECT_THAT(
        raise_limits(0, targets_of(configured("memlock=0 nofile=150").settings, true)).also_raised,
        IsEmpty());
    raise_limits(0, targets_of(configured("nofile=300").settings, false));
    EXPECT_EQ(limit_of(0, RLIMIT_NOFILE).rlim_cur, 200U);
    raise_limits(0, targets_of(configured("memlock=0 nofile=unlimited").settings, true));
    EXPECT_GE(limit_of(0, RLIMIT_NOFILE).rlim_cur, std::min<rlim_t>(before.rlim_max, 1 << 20));
    setrlimit(RLIMIT_NOFILE, &before);
}

TEST(Propagation, IsCappedAtTheHardLimitUnlessTheUserAskedForIt) {
    EXPECT_EQ(propagated_limit("65536", Limit::unlimited), Limit{65536});
    EXPECT_EQ(propagated_limit("18446744073709551615", Limit{65536}), Limit{65536});
    EXPECT_EQ(propagated_limit("U4096", Limit{65536}), Limit{4096});
    EXPECT_EQ(propagated_limit("U18446744073709551615", Limit{65536}), std::nullopt);
    EXPECT_EQ(propagated_limit("", Limit{65536}), std::nullopt);
    EXPECT_EQ(propagated_limit("64K", Limit{65536}), std::nullopt);
}

TEST(Origins, InAStep) {
    EXPECT_EQ(origin_in_step(none, none, Limit{65536}, false), Origin::propagation);
    EXPECT_EQ(origin_in_step(low, low, Limit{65536}, false), Origin::daemon);
    EXPECT_EQ(origin_in_step(low, low, Limit{4096}, true), Origin::daemon);
    EXPECT_EQ(origin_in_step(none, low, Limit{65536}, false), Origin::pam);
    EXPECT_EQ(origin_in_step(none, soft_low, std::nullopt, false), Origin::pam);
}

TEST(Origins, OfACommand) {
    EXPECT_EQ(traced(low, {{"bash", low}, {"slurmstepd", low}, {"slurmd", low}}), Origin::daemon);
    EXPECT_EQ(traced(low, {{"slurmstepd", low}, {"slurmd", none}}), Origin::pam);
    EXPECT_EQ(traced(soft_low, {{"bash", soft_low}, {"slurmstepd", none}}), Origin::propagation);
    EXPECT_EQ(traced(low, {{"bash", low}, {"sshd", low}, {"sshd", none, "ssh.service"}}),
              Origin::pam);
    EXPECT_EQ(traced(low, {{"bash", low}, {"sshd", none}}), Origin::shell);
    EXPECT_EQ(traced(low, {{"bash", low}}, true), Origin::container);
    EXPECT_EQ(traced(low, {{"bash", low}, {"pbs_mom", low}}, true), Origin::daemon);
    EXPECT_EQ(traced(low, {{"bash", low}, {"init", low}}), Origin::unknown);
    EXPECT_EQ(trace_origin(low, true, {{"sge_execd", low, "sge.service"}, {"systemd", low}}, false)
                  .service,
              "sge.service");
}

}  // namespace ibp::limits_test
