#include "model/capture.h"
#include "model/facts_keys.h"
#include "model/keyed_text.h"
#include "os/files.h"
#include "support.h"

namespace ibp::keyed_test {

template <class Value>
keyed::Json through_text(const Value& value) {
    std::string text;
    keyed::append_text(text, value);
    return keyed::Json::parse(text);
}

TEST(KeyedText, IsTheSameJsonAsTheTreeForStoredCaptures) {
    for (const std::string name : {"", "-crash", "-daemon", "-gpu", "-hang", "-job"}) {
        const std::string path = IBP_SOURCE "/tests/stored/1.1/capture" + name + ".json";
        const Survey survey =
            read_capture(read_file(path, max_file_bytes).text).facts.survey.value();
        EXPECT_EQ(through_text(survey), keyed::write(survey)) << name;
    }
}

TEST(KeyedText, KeepsAnyByteAsText) {
    Trial trial;
    for (int byte = 0; byte < 256; ++byte) trial.detail += static_cast<char>(byte);
    EXPECT_EQ(through_text(trial), keyed::write(trial));
    EXPECT_EQ(through_text(Strings{"", "a,"}), keyed::write(Strings{"", "a,"}));
}

}  // namespace ibp::keyed_test
