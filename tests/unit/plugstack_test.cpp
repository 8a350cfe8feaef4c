#include "jobs/plugstack.h"

#include "support.h"

namespace ibp::plugstack_test {

class PlugstackFile : public testing::Test {
public:
    PlugstackFile() {
        tree.write("sample", "optional /lib/ib_preflight.so\n");
        tree.write("lib/ib_preflight.so", "");
        tree.write("etc/slurm/slurm.conf", "ClusterName=a\n#PlugStackConfig=/other\n");
    }

    std::string unused(const std::string& slurm_conf = "") const {
        return find_plugstack(Tree(tree.path()), "/sample", slurm_conf).unused;
    }

    TempFolder tree;
    const std::string usual = "/etc/slurm/plugstack.conf";
};

TEST_F(PlugstackFile, LoadsThePluginByALineOrAnInclude) {
    EXPECT_EQ(unused(), usual);
    tree.write("etc/slurm/d/ib.conf", "optional /lib/ib_preflight.so\n");
    for (const char* text : {"required\tib_preflight.so mode=fix # why\r\n", "include d/*.conf",
                             "include /none/*\n  include /etc/slurm/d/ib.conf\n"}) {
        tree.write(usual, text);
        EXPECT_EQ(unused(), "") << text;
    }
    for (const char* text : {"", "#optional ib_preflight.so", "optional pyxis.so ib_preflight.so",
                             "optional /gone/ib_preflight.so", "include d/*.cfg"}) {
        tree.write(usual, text);
        EXPECT_EQ(unused(), usual) << text;
    }
}

TEST_F(PlugstackFile, IsFoundWhereSlurmFindsIt) {
    tree.write("opt/slurm.conf", "Include more.conf\n");
    tree.write("opt/more.conf", "plugstackconfig = /opt/stack\n");
    EXPECT_EQ(unused("/opt/slurm.conf"), "/opt/stack");
    tree.write("run/slurm/conf/slurm.conf", "");
    EXPECT_EQ(unused(), "/run/slurm/conf/plugstack.conf");
    tree.write("run/slurm/conf/plugstack.conf", "optional ib_preflight.so\n");
    EXPECT_EQ(unused(), "");
}

TEST_F(PlugstackFile, ShowsWhetherThePluginComesBeforePyxis) {
    const auto order = [&] {
        const PluginUse found = find_plugstack(Tree(tree.path()), "/sample", "");
        return found.before_pyxis + " " + found.pyxis;
    };
    tree.write(usual, "include /d/*.conf\n");
    tree.write("d/pyxis.conf", "required spank_pyxis.so\n");
    EXPECT_EQ(order(), " /d/pyxis.conf");
    tree.write("d/zz-ib-preflight.conf", "optional ib_preflight.so\n");
    EXPECT_EQ(order(), " /d/pyxis.conf");
    tree.write("d/ib-preflight.conf", "optional ib_preflight.so\n");
    EXPECT_EQ(order(), "/d/ib-preflight.conf /d/pyxis.conf");
    tree.write("d/pyxis.conf", "optional /gone/spank_pyxis.so\n");
    EXPECT_EQ(order(), " ");
}

TEST_F(PlugstackFile, IsNotBlamedWhereThatCannotBeTold) {
    EXPECT_EQ(find_plugstack(Tree(tree.path()), "/not-installed", "").unused, "");
    EXPECT_EQ(unused("/absent.conf"), "");
    tree.write("opt/slurm.conf", "include %c.conf\n");
    EXPECT_EQ(unused("/opt/slurm.conf"), "");
    tree.write(usual, "include plugstack.conf\n");
    EXPECT_EQ(unused(), "");
    tree.write(usual, "include unreadable\n");
    tree.prepare("etc/slurm/unreadable/");
    EXPECT_EQ(unused(), "");
}

}  // namespace ibp::plugstack_test
