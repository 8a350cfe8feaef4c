#include "support.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "os/files.h"

namespace ibp {

TempFolder::TempFolder() : path_("/tmp/ib-preflight-test.XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("mkdtemp failed");
}

TempFolder::~TempFolder() { EXPECT_EQ(std::system(("rm -rf " + path_).c_str()), 0); }

std::string TempFolder::prepare(const std::string& name) const {
    for (std::size_t end = 0; (end = name.find('/', end + 1)) != std::string::npos;) {
        mkdir((path_ + "/" + name.substr(0, end)).c_str(), 0755);
    }
    return path_ + "/" + name;
}

std::string TempFolder::write(const std::string& name, const std::string& text) const {
    std::string path = prepare(name);
    std::ofstream(path) << text;
    chmod(path.c_str(), 0644);
    return path;
}

std::string TempFolder::link(const std::string& name, const std::string& target) const {
    std::string path = prepare(name);
    unlink(path.c_str());
    EXPECT_EQ(symlink(target.c_str(), path.c_str()), 0);
    return path;
}

void TempFolder::add_port(const std::string& device, int number, const std::string& state,
                          const std::string& link_layer) const {
    const std::string port = "sys/class/infiniband/" + device + "/ports/" + std::to_string(number);
    write(port + "/state", state + "\n");
    write(port + "/phys_state", state == "1: DOWN" ? "2: Polling\n" : "5: LinkUp\n");
    write(port + "/link_layer", link_layer + "\n");
    write(port + "/gids/0", link_layer == "Ethernet" ? "0000:0000:0000:0000:0000:ffff:c000:0201\n"
                                                     : "fec0:0000:0000:0000:0002:c903:0000:0001\n");
    write(port + "/rate", "400 Gb/sec (4X NDR)\n");
}

Outcome shell(const std::string& command) {
    const TempFolder folder;
    const std::string script =
        folder.write("script", "unset SLURMD_NODENAME; PATH=" + shell_word(IBP_COMMAND_FOLDER) +
                                   ":$PATH\n" + command);
    const int status = std::system(
        ("timeout 120 bash " + script + " </dev/null >" + script + ".out 2>" + script + ".err")
            .c_str());
    return {WEXITSTATUS(status), read_file(script + ".out", SIZE_MAX).text,
            read_file(script + ".err", SIZE_MAX).text};
}

Configuration configured(const std::string& text, const std::string& host) {
    Configuration configuration;
    apply_file_text(configuration, text, "site.conf", host);
    return configuration;
}

Adapter good_adapter(const std::string& name, const std::string& link_layer) {
    Adapter adapter;
    adapter.name = name;
    Port& port = adapter.ports.emplace_back();
    port.number = 1;
    port.state = "ACTIVE";
    port.link_layer = link_layer;
    port.rate = 100'000;
    adapter.trial.state = Trial::State::passed;
    adapter.trial.step = Step::close;
    return adapter;
}

Adapter down_adapter(const std::string& name, const std::string& link_layer) {
    Adapter adapter = good_adapter(name, link_layer);
    adapter.ports[0].state = "DOWN";
    adapter.ports[0].physical = "Polling";
    adapter.trial.step = Step::sysfs;
    return adapter;
}

Adapter failed_adapter(const std::string& name, Step step, int error,
                       const std::string& link_layer) {
    Adapter adapter = good_adapter(name, link_layer);
    adapter.trial = {Trial::State::failed, step, 1, 512, 192 * KiB, error};
    if (step == Step::node) {
        adapter.node = {"/dev/infiniband/uverbs_" + name, "231:192", 0600, 0, 0};
    }
    return adapter;
}

Facts node_with(std::vector<Adapter> adapters) {
    Facts facts;
    facts.limits = Limits();
    facts.time_allowed = Milliseconds(5000);
    Survey& survey = facts.survey.emplace();
    survey.adapters = std::move(adapters);
    survey.stage = Stage::finished;
    return facts;
}

Facts limited_to(Limit memlock, Facts facts) {
    facts.limits = Limits{memlock, memlock, memlock, false, {}, {}};
    return facts;
}

std::string shown(const Findings& findings) {
    Strings words;
    for (const Finding& finding : findings) {
        const bool plain =
            finding.severity == severity_of(finding.code) && finding.severity != Severity::note;
        words.push_back((plain ? "" : name_of(finding.severity) + ":") + name_of(finding.code));
    }
    return join(words, " ");
}

}  // namespace ibp
