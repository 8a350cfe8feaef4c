#include <gtest/gtest.h>

#include "job.h"
#include "refusal_file.h"

namespace ibp {
namespace {

TEST(TorqueResources, HoldTheModeAndTheSizeOfTheJob) {
    EXPECT_EQ(parse_resources("nodes=n1+n2,other=ib-preflight=strict,neednodes=n1+n2").mode,
              "strict");
    EXPECT_EQ(parse_resources("other=matlab:IB-Preflight=off").mode, "off");
    EXPECT_EQ(parse_resources("mother=ib-preflight=off,other=xib-preflight=off").mode, "");
    for (const char* list : {"", "walltime=1:00:00", "nodes=1:ppn=8", "nodes=n17:ppn=2"}) {
        EXPECT_TRUE(parse_resources(list).one_node) << list;
    }
    for (const char* list :
         {"nodes=2:ppn=8", "nodes=10", "nodes=n1+n2", "procs=64", "nodes=2,other=x,nodes=1"}) {
        EXPECT_FALSE(parse_resources(list).one_node) << list;
    }
}

TEST(RefusalFiles, HaveAPlainName) {
    TorqueJob job{"7[2].server", "", "", "../a b\n" + std::string(100, 'x'), "", "", true};
    EXPECT_EQ(refusal_prefix(job), ".._a_b_" + std::string(57, 'x') + ".ib-preflight.7[2].server.");
}

}  // namespace
}  // namespace ibp
