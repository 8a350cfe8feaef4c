#pragma once

#include "fabric/plan/results.h"
#include "fleet/fleet.h"
#include "settings/settings.h"

namespace ibp {

// The report of a job: that of `summary`, and which rails were tested.
class FabricReport {
public:
    // `settings` apply to the findings that blame no node.
    FabricReport(const std::vector<fabric::NodeInfo>& nodes, fabric::FabricResults results,
                 const Settings& settings);
    // Where no rank has reported.
    static FabricReport of_failed_step(const std::string& reason, const Settings& settings);

    Verdict verdict() const { return fleet_.verdict(); }
    std::string as_text(bool colour) const;
    std::string as_json() const;

private:
    fabric::FabricResults results_;
    Fleet fleet_;
};

}  // namespace ibp
