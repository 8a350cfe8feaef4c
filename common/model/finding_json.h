// The one JSON form of a finding. It is that of the reports, so no key is ever renamed.
#pragma once

#include "model/finding.h"
#include "model/keyed.h"

namespace ibp {

keyed::Json write_form(const Finding& finding);
// Takes the findings of earlier releases, which have fewer keys, and those of later ones. Throws
// keyed::Error.
void read_form(const keyed::Json& json, Finding& finding);

// Those of a report, each with its nodes. A report of several nodes joins findings that are alike,
// and has them one by one under "variants". Throws keyed::Error.
Findings findings_in_report(const keyed::Json& report);

template <class Visit>
void keys(Card& card, Visit visit) {
    visit("name", card.name);
    visit("model", card.model);
    visit("board_id", card.board_id);
    visit("pci_address", card.pci_address);
    visit("slot", card.slot);
    visit("guid", card.guid);
    visit("firmware", card.firmware);
}

}  // namespace ibp
