#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "judge/health/fitness.h"

namespace ibp {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

// A folder that is removed with all that it holds.
class TempFolder {
public:
    TempFolder();
    TempFolder(const TempFolder&) = delete;
    TempFolder& operator=(const TempFolder&) = delete;
    ~TempFolder();

    const std::string& path() const { return path_; }
    // Each makes the folders on the way, and tells the full path.
    std::string prepare(const std::string& name) const;
    std::string write(const std::string& name, const std::string& text) const;
    std::string link(const std::string& name, const std::string& target) const;

    // As sysfs has it.
    void add_port(const std::string& device, int number, const std::string& state = "4: ACTIVE",
                  const std::string& link_layer = "InfiniBand") const;

private:
    std::string path_;
};

struct Outcome {
    int status = 0;
    std::string out;
    std::string err;
};

// Runs a shell command in which `ib-preflight` is the one that was built.
Outcome shell(const std::string& command);

Configuration configured(const std::string& text, const std::string& host = "n17");

// One port, which is active at 100 Gb/s, and a probe that passed.
Adapter good_adapter(const std::string& name, const std::string& link_layer = "InfiniBand");
Adapter down_adapter(const std::string& name, const std::string& link_layer = "InfiniBand");
Adapter failed_adapter(const std::string& name, Step step, int error,
                       const std::string& link_layer = "InfiniBand");

// A node with no limit and a finished probe.
Facts node_with(std::vector<Adapter> adapters);
Facts limited_to(Limit memlock, Facts facts);

// "port-down note:pcie-limited": the severity is shown where it is not the code's own, and for
// notes.
std::string shown(const Findings& findings);

}  // namespace ibp
