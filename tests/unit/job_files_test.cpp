// nccl.conf and ucx.conf. Lines of NCCL's source are those of release 2.27.7 unless another is
// given.

#include <sys/stat.h>

#include "command.h"
#include "fabric/rank.h"
#include "model/capture.h"
#include "model/libraries.h"
#include "probe/job/job_facts.h"

namespace ibp::job_files_test {

// "2:NAME=value"
std::string listed(const std::vector<Assignment>& assignments) {
    Strings words;
    for (const Assignment& one : assignments) {
        words.push_back(std::to_string(one.line) + ":" + one.name + "=" + one.value);
    }
    return join(words, "|");
}

// src/misc/param.cc:34-45. Only 2.30 drops a carriage return (2.30.7, src/misc/param.cc:37), and
// where releases disagree nothing is said.
TEST(NcclConf, IsTakenLiterally) {
    const auto read = [](const std::string& text) { return listed(parse_nccl_conf(text, "f")); };
    EXPECT_EQ(read("# a\r\n\r\nNCCL_NET=IB\r\nTOKEN=x\nUCX_TLS=tcp\nNCCL_IB_HCA==a"),
              "3:NCCL_NET=IB|6:NCCL_IB_HCA==a");
    EXPECT_EQ(read("NCCL_IB_HCA=\"a\" # b\t"), "1:NCCL_IB_HCA=\"a\" # b\\x09");
    EXPECT_EQ(
        read(
            "\ufeffNCCL_NET=a\nexport NCCL_NET=a\n NCCL_NET=a\nNCCL_NET =a\n#NCCL_NET=a\nNCCL_NET"),
        "");
    EXPECT_EQ(read("NCCL_NET=" + std::string(2000, 'a')), "1:NCCL_NET=" + std::string(1023, 'a'));
}

// UCX 1.22: src/ucs/config/ini.c:163-232, and src/ucs/config/parser.c:1768-1811 for sections.
TEST(UcxConf, IsAnIniFile) {
    const auto read = [](const std::string& text) { return listed(parse_ucx_conf(text, "f")); };
    EXPECT_EQ(read("\ufeffUCX_TLS = rc ; a\r\n; b\n# c\nUCX_NET_DEVICES:a:1;b\nNCCL_NET=a\nexport "
                   "UCX_TLS=a"),
              "1:UCX_TLS=rc|4:UCX_NET_DEVICES=a:1;b");
    EXPECT_EQ(read(" UCX_TLS=rc\n  UCX_IB_SL=1\n"), "2:UCX_TLS=UCX_IB_SL=1");
    EXPECT_EQ(read("[a]\nCPU model=Grace\nUCX_TLS=tcp\n[b]\nUCX_IB_SL=1"),
              "3:UCX_TLS=|5:UCX_IB_SL=1");
}

class JobFiles : public Command {
public:
    // What takes effect for a job in `work`, of the files in the tree.
    std::string in_effect(const std::string& environment, bool as_user = true) const {
        tree.write("work/present", "");
        // The capability lets a user reach a build that is in root's home.
        const std::string user = as_user && geteuid() == 0
                                     ? " setpriv --reuid=65534 --inh-caps=+dac_override "
                                       "--ambient-caps=+dac_override"
                                     : "";
        const Outcome outcome =
            shell("cd " + tree.path() + "/work; T=" + tree.path() + "; HOME=$T/home " +
                  environment + user + " ib-preflight capture --probe=none");
        EXPECT_THAT(outcome.out, Not(HasSubstr("secret")));
        const Facts facts = read_capture(outcome.out).facts;
        Strings found;
        for (const Assignment& one : facts.survey.value_or(Survey()).job.assignments) {
            if (starts_with(one.file, tree.path())) found.push_back(one.name + "=" + one.value);
        }
        std::sort(found.begin(), found.end());
        return join(found, " ");
    }

    Facts captured() const {
        return read_capture(shell("ib-preflight capture --sysroot " + tree.path()).out).facts;
    }

    void add_roce_port(const Strings& gids) const {
        tree.add_port("mlx5_0", 1, "4: ACTIVE", "Ethernet");
        for (std::size_t i = 0; i < gids.size(); ++i) {
            tree.write(port + "gids/" + std::to_string(i), gids[i] + "\n");
            tree.write(port + "gid_attrs/types/" + std::to_string(i),
                       i % 2 == 0 ? "IB/RoCE v1\n" : "RoCE v2\n");
        }
    }

    const std::string port = devices + "mlx5_0/ports/1/";
};

// src/misc/param.cc:45 (the first setting wins) and 52-66; 2.30.7, src/misc/param.cc:24 (HOME).
// UCX 1.22: src/ucs/config/parser.c:1844 (the last one wins) and 2001-2039.
TEST_F(JobFiles, AreReadInEachLibrarysOrder) {
    tree.write("home/.nccl.conf",
               "NCCL_NET=first\nNCCL_NET=second\nNCCL_IB_SL=1\nNCCL_TOKEN=secret\n");
    tree.write("named", "NCCL_NET=named\n");
    tree.write("home/ucx.conf", "UCX_TLS=first\nUCX_TLS=home\nUCX_IB_SL=home\nUCX_IB_PKEY=home\n");
    tree.write("site/ucx.conf", "UCX_IB_SL=site\nUCX_IB_PKEY=site\n");
    tree.write("work/ucx.conf", "UCX_IB_PKEY=work\n");
    EXPECT_EQ(in_effect(""),
              "NCCL_IB_SL=1 NCCL_NET=first UCX_IB_PKEY=work UCX_IB_SL=home UCX_TLS=home");
    EXPECT_EQ(in_effect("NCCL_CONF_FILE=$T/named UCX_CONFIG_DIR=$T/site UCX_TLS="),
              "NCCL_NET=named UCX_IB_PKEY=work UCX_IB_SL=site");
}

TEST_F(JobFiles, InTheWorkingFolderAreNotReadByRoot) {
    if (geteuid() != 0) GTEST_SKIP() << "this is not root";
    tree.write("home/ucx.conf", "UCX_TLS=home\n");
    tree.write("work/ucx.conf", "UCX_TLS=work\n");
    EXPECT_EQ(in_effect("", false), "UCX_TLS=home");
}

TEST_F(JobFiles, ThatAreNoRegularFileOrTooLargeAreSkipped) {
    ASSERT_EQ(mkfifo(tree.prepare("home/.nccl.conf").c_str(), 0600), 0);
    tree.link("site/ucx.conf", "/dev/zero");
    tree.write("home/ucx.conf", "UCX_TLS=home\n");
    tree.write("work/ucx.conf", "UCX_TLS=work\n" + std::string(1 << 20, '\n'));
    EXPECT_EQ(in_effect("UCX_CONFIG_DIR=$T/site"), "UCX_TLS=home");
}

TEST_F(JobFiles, OfNcclOrRcclCountAsTheNodesGpusSay) {
    tree.add_port("mlx5_0", 1);
    tree.write("etc/nccl.conf", "NCCL_NET=n\n");
    tree.write("etc/rccl.conf", "NCCL_IB_SL=r\n");
    const auto read = [&] { return listed(captured().survey.value_or(Survey()).job.assignments); };
    EXPECT_EQ(read(), "1:NCCL_NET=n|1:NCCL_IB_SL=r");
    const std::string amd = tree.write("dev/kfd", "");
    EXPECT_EQ(read(), "1:NCCL_IB_SL=r");
    ASSERT_EQ(rename(amd.c_str(), tree.prepare("dev/nvidiactl").c_str()), 0);
    EXPECT_EQ(read(), "1:NCCL_NET=n");
}

TEST_F(JobFiles, AreHeldAgainstThePortsTables) {
    const std::string local = "fe80:0000:0000:0000:0202:c9ff:fe00:0001";
    const std::string empty = "0000:0000:0000:0000:0000:0000:0000:0000";
    const std::string address = "0000:0000:0000:0000:0000:ffff:c000:0201";
    add_roce_port({local, local, empty, empty, address, address});
    tree.write(port + "pkeys/0", "0xffff\n");
    tree.write(port + "pkeys/1", "0x0000\n");
    tree.write(port + "pkeys/2", "0x8012\n");
    for (const auto& [line, says] : std::vector<std::pair<std::string, std::string>>{
             {"NCCL_IB_GID_INDEX=1", "is link-local on mlx5_0:1; GID 5 is RoCE v2"},
             {"NCCL_IB_GID_INDEX=3", "is empty"},
             {"NCCL_IB_GID_INDEX=4", "is RoCE v1"},
             {"NCCL_IB_GID_INDEX=300", "is empty"},
             {"NCCL_IB_PKEY=1", "0xffff at index 0, 0x8012 at index 2"}}) {
        tree.write("etc/nccl.conf", "\n" + line);
        const json found = report().at("findings");
        ASSERT_EQ(found.size(), 1U) << line;
        EXPECT_THAT(found[0]["message"],
                    testing::AllOf(StartsWith(line + " (/etc/nccl.conf:2)"), HasSubstr(says)));
        const std::string capture = tree.write("capture", write_capture({"n1", "n1", captured()}));
        EXPECT_EQ(
            json::parse(shell("ib-preflight --format=json --from " + capture).out)["findings"],
            found);
    }
    tree.write("etc/nccl.conf", "NCCL_IB_GID_INDEX=5\nNCCL_IB_PKEY=2\n");
    EXPECT_EQ(codes(), "");
}

TEST_F(JobFiles, ChooseWhatFabricTests) {
    tree.add_port("mlx5_0", 1);
    tree.add_port("mlx5_1", 1);
    tree.write("etc/nccl.conf", "NCCL_IB_HCA=mlx5_1\n");
    tree.write("etc/ucx/ucx.conf", "UCX_IB_GID_INDEX=0\n");
    const Facts facts = captured();
    fabric::NodeInfo node;
    fabric::offer_ports(judge(facts, {}, true), settings_of_job(facts), node);
    EXPECT_THAT(node.left_out, ElementsAre("mlx5_0:1"));
    EXPECT_EQ(wishes_of(Library::ucx, settings_of_job(facts)).roce_gid_index.value_or(Forced()).by,
              "UCX_IB_GID_INDEX=0 (/etc/ucx/ucx.conf:1)");
}

}  // namespace ibp::job_files_test
