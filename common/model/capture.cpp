#include "model/capture.h"

#include "model/keyed.h"

namespace ibp {

// Raised only if an earlier release would misread a capture; a new key needs no new version.
constexpr int capture_version = 1;

std::string write_capture(const Capture& capture) {
    keyed::Json json = keyed::as_tree(capture);
    json["capture"] = capture_version;
    return json.dump() + "\n";
}

Capture read_capture(std::string_view text) {
    using std::runtime_error;
    if (trim(text).empty()) throw runtime_error("is empty");
    if (contains(text, '\0')) {
        throw runtime_error("has NUL bytes, as UTF-16 does; save it as UTF-8");
    }
    keyed::Json json;
    try {
        json = keyed::Json::parse(text.begin(), text.end());
    } catch (const keyed::Json::exception& error) {
        const std::string why = error.what();
        throw runtime_error("is not one JSON object: " +
                            printable(why.substr(why.find(' ') + 1, 200)));
    }
    if (!json.is_object() || !json["capture"].is_number_unsigned()) {
        throw runtime_error("is not what `ib-preflight capture` prints");
    }
    if (json["capture"] != capture_version) {
        throw runtime_error("is a capture of a later release; upgrade ib-preflight to read it");
    }

    Capture capture;
    try {
        keyed::read(json, capture);
        if (!capture.facts.survey) throw keyed::Error("it has no .facts.survey");
        check_size(*capture.facts.survey);
    } catch (const keyed::Error& error) {
        throw runtime_error(std::string("is a damaged capture: ") + error.what());
    } catch (const std::length_error& error) {
        throw runtime_error(std::string("is too large: ") + error.what());
    }
    return capture;
}

void check_count(std::size_t count, std::size_t most, const std::string& noun) {
    if (count > most) throw std::length_error("there are more than " + counted(most, noun));
}

void check_size(const Survey& survey) {
    std::size_t ports = 0;
    for (const Adapter& adapter : survey.adapters) ports += adapter.ports.size();
    check_count(survey.adapters.size(), max_devices, "device");
    check_count(ports, max_ports, "port");
}

}  // namespace ibp
