#pragma once

// From facts and settings to findings. Nothing here touches the system.

#include "judge/census.h"
#include "settings/findings.h"

namespace ibp {

struct Judgement {
    Findings findings;             // worst first
    std::optional<Census> census;  // if there was a survey
};

// Unless `strict`, a node without RDMA has no fault, as long as the settings expect none.
Judgement judge(const Facts& facts, const Configuration& configuration, bool strict);

inline Card card_of(const Adapter& adapter) {
    const Hardware& hardware = adapter.hardware;
    return {adapter.name, hardware.model, hardware.board_id, adapter.pci_address,
            adapter.slot, hardware.guid,  hardware.firmware};
}

}  // namespace ibp
