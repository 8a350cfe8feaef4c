#include "report/card.h"

#include "model/codes.h"

namespace ibp {

CardDetails card_of(const Adapter& adapter) {
    const Hardware& hardware = adapter.hardware;
    return {{"model", "model", hardware.model},
            {"board_id", "board", hardware.board_id},
            {"pci_address", "PCI", adapter.pci_address},
            {"slot", "slot", adapter.slot},
            {"guid", "GUID", hardware.guid},
            {"firmware", "firmware", hardware.firmware}};
}

std::string card_text(const std::string& name, const CardDetails& card) {
    Strings lines;
    for (const CardDetail& detail : card) {
        if (detail.value.empty()) continue;
        const std::string words = detail.label + (" " + detail.value);
        if (lines.empty()) {
            lines.push_back("  " + name + ": " + words);
        } else if (lines.back().size() + words.size() < 77) {
            lines.back() += ", " + words;
        } else {
            lines.push_back("    " + words);
        }
    }
    return lines.empty() ? "" : join(lines, ",\n") + "\n";
}

bool concerns_cards(std::string_view code) {
    return code != entry_of(Code::default_gid_prefix).name &&
           code != entry_of(Code::mixed_link_layers).name;
}

}  // namespace ibp
