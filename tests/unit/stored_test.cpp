// The captures and histories in tests/stored, which stand for what users have kept.

#include <set>

#include "command.h"
#include "model/capture.h"
#include "model/history.h"
#include "model/keyed.h"
#include "os/files.h"

namespace ibp::stored_test {

using Keys = std::set<std::string>;

// By their paths, from every release's folder.
std::map<std::string, std::string> samples(const std::string& kind) {
    const std::string top = IBP_SOURCE "/tests/stored/";
    std::map<std::string, std::string> texts;
    for (const std::string& release : list_folder(top)) {
        for (const std::string& name : list_folder(top + release)) {
            const std::string path = top + release + "/" + name;
            if (starts_with(name, kind)) texts[path] = read_file(path, max_capture_bytes).text;
        }
    }
    return texts;
}

void expect_every_value(const std::string& original, const std::string& rewritten) {
    const json values = json::parse(original).flatten();
    const json again = json::parse(rewritten).flatten();
    for (auto value = values.begin(); value != values.end(); ++value) {
        EXPECT_EQ(again.value(value.key(), json()), value.value()) << value.key();
    }
}

// ".facts.survey.adapters.name", and each key on the way to it.
Keys keys_in(const std::string& text) {
    const json values = json::parse(text).flatten();
    Keys found;
    for (auto value = values.begin(); value != values.end(); ++value) {
        std::string path;
        for (const std::string& key : nonempty_pieces(value.key(), '/')) {
            if (!to_number(key)) found.insert(path += "." + key);
            // The names inside these are data.
            if (one_of(key, {"environment", "values", "signs_of_use"})) break;
        }
    }
    return found;
}

Keys keys_that_no_sample_has(const std::string& kind, const std::string& complete) {
    Keys lacking = keys_in(complete);
    for (const auto& sample : samples(kind)) {
        for (const std::string& key : keys_in(sample.second)) lacking.erase(key);
    }
    return lacking;
}

// So that no key is left out for being false or empty.
template <class Value>
void fill_in(Value& value) {
    if constexpr (std::is_same_v<Value, std::string>) {
        value = "text";
    } else if constexpr (std::is_same_v<Value, bool>) {
        value = true;
    } else if constexpr (keyed::is_a<std::optional, Value>) {
        fill_in(value.emplace());
    } else if constexpr (keyed::is_a<std::vector, Value>) {
        fill_in(value.emplace_back());
    } else if constexpr (keyed::is_a<std::map, Value>) {
        fill_in(value["name"]);
    } else if constexpr (std::is_class_v<Value> && !keyed::is_a<std::chrono::duration, Value>) {
        value.visit_keys([](std::string_view /*key*/, auto& member) { fill_in(member); });
    }
}

TEST(StoredFiles, EveryCaptureOpensWholeAndIsJudged) {
    for (const auto& [path, text] : samples("capture")) {
        SCOPED_TRACE(path);
        expect_every_value(text, write_capture(read_capture(text)));
        const Outcome outcome = shell("ib-preflight --format=json --from " + shell_word(path));
        EXPECT_EQ(json::parse(outcome.out).at("node"), json::parse(text).at("node"));
    }
}

TEST(StoredFiles, EveryHistoryOpensWhole) {
    for (const auto& [path, text] : samples("history")) {
        SCOPED_TRACE(path);
        expect_every_value(text, write_history(read_history(text).value()));
    }
}

TEST(StoredFiles, TheCapturesHaveEveryKeyThatAReleaseCouldWrite) {
    Capture capture{"node", "host", {}};
    fill_in(capture.facts);
    // Only `health` sets these, and it writes no capture. A history holds the keys of a reading.
    const std::string readings = ".facts.survey.adapters.readings";
    Keys lacking{".facts.history_error", ".facts.switched_off"};
    for (const std::string& key : keys_in(write_capture(capture))) {
        if (starts_with(key, readings) || starts_with(key, ".facts.survey.plugin")) {
            lacking.insert(key);
        }
    }
    EXPECT_EQ(keys_that_no_sample_has("capture", write_capture(capture)), lacking);
}

TEST(StoredFiles, TheHistoriesHaveEveryKeyThatAReleaseCouldWrite) {
    History history{{"boot", 1, 1}, {{"card", "device", true, true, true, 1, {}}}};
    fill_in(history.ports[0].reading);
    EXPECT_EQ(keys_that_no_sample_has("history", write_history(history)), Keys());
}

}  // namespace ibp::stored_test
