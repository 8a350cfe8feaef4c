#pragma once

#include "model/facts.h"
#include "model/finding.h"

namespace ibp {

inline Card card_of(const Adapter& adapter) {
    const Hardware& hardware = adapter.hardware;
    return {adapter.name, hardware.model, hardware.board_id, adapter.pci_address,
            adapter.slot, hardware.guid,  hardware.firmware};
}

// Whether anything but its name is known.
inline bool is_identified(const Card& card) {
    return !(card.model + card.board_id + card.pci_address + card.slot + card.guid + card.firmware)
                .empty();
}

}  // namespace ibp
