#pragma once

#include <nlohmann/json.hpp>

#include "support.h"

namespace ibp {

using nlohmann::json;

// The built command, on a made-up tree.
class Command : public testing::Test {
public:
    Outcome check(const std::string& flags = "") const {
        return shell("ib-preflight --sysroot " + tree.path() + " " + flags);
    }

    json report(const std::string& flags = "") const {
        return json::parse(check("--format=json " + flags).out);
    }

    std::string codes(const std::string& flags = "") const {
        Strings found;
        const json findings = report(flags).at("findings");
        for (const json& finding : findings) found.push_back(finding.at("code"));
        return join(found, " ");
    }

    void add_card(const std::string& address, const std::string& pci_class,
                  const std::string& driver, const std::string& vendor = "0x15b3",
                  const std::string& id = "0x101b") const {
        const std::string card = "sys/bus/pci/devices/" + address;
        tree.write(card + "/class", pci_class + "\n");
        tree.write(card + "/vendor", vendor + "\n");
        tree.write(card + "/device", id + "\n");
        if (!driver.empty()) tree.link(card + "/driver", "../../drivers/" + driver);
    }

    TempFolder tree;
    const std::string devices = "sys/class/infiniband/";
};

}  // namespace ibp
