#include "fleet/sections.h"

namespace ibp {

void Section::add(const std::string& message, const std::string& subject, const Strings& more) {
    const auto extend = [&](Strings& list) { list.insert(list.end(), more.begin(), more.end()); };
    extend(nodes);
    extend(messages[message]);
    for (const std::string& one : nonempty_pieces(subject, ',')) extend(subjects[one]);
}

std::vector<Section> sections_of(const Fleet& fleet) {
    std::vector<Section> sections;
    for (const auto& [key, group] : fleet.findings) {
        const auto& [severity, code, remedy] = key;
        sections.push_back({severity, code, remedy});
        for (const auto& [said, nodes] : group) sections.back().add(said.first, said.second, nodes);
    }
    for (const auto& [item, nodes] : fleet.between) {
        sections.push_back({item.severity, item.code, item.remedy});
        sections.back().add(item.message, item.subject, nodes);
    }
    std::stable_sort(sections.begin(), sections.end(),
                     [](const Section& a, const Section& b) { return a.severity < b.severity; });
    return sections;
}

}  // namespace ibp
