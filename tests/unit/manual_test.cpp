// Holds the manual against the tables in the code.

#include "os/files.h"
#include "support.h"

namespace ibp::manual_test {

std::string page(const std::string& name) {
    return read_file(IBP_SOURCE "/" + name, max_file_bytes).text;
}

// The cells of each table row that starts with `code`, under one heading.
std::vector<Strings> rows_under(const std::string& text, const std::string& heading) {
    std::vector<Strings> rows;
    bool inside = false;
    for (const std::string& line : split(text, '\n')) {
        if (starts_with(line, "#")) inside = line == heading;
        if (inside && starts_with(line, "| `")) rows.push_back(nonempty_pieces(line, '|'));
    }
    return rows;
}

TEST(Manual, ListsEveryFindingUnderItsSeverityWithCauseAndFix) {
    for (const auto& [severity, heading] :
         {std::pair(Severity::failure, "## Failures"), std::pair(Severity::unknown, "## Unknowns"),
          std::pair(Severity::warning, "## Warnings"), std::pair(Severity::note, "## Notes")}) {
        Strings in_code;
        for (const Code code : all_codes()) {
            if (severity_of(code) == severity) in_code.push_back("`" + name_of(code) + "`");
        }
        Strings in_manual;
        for (const Strings& row : rows_under(page("docs/findings.md"), heading)) {
            in_manual.push_back(row[0]);
            EXPECT_EQ(row.size(), 4U) << row[0];
        }
        EXPECT_EQ(in_manual, in_code);
    }
}

TEST(Manual, ListsEverySettingWithItsDefault) {
    const std::vector<Strings> rows = rows_under(page("docs/settings.md"), "## Keys");
    ASSERT_EQ(rows.size(), setting_table().size());
    const std::string help = shell("ib-preflight --help").out;
    for (std::size_t i = 0; i < rows.size(); ++i) {
        const std::string key(setting_table()[i].key);
        const std::string by_default = setting_table()[i].show(Settings());
        const std::string flag = "--" + join(split(key, '_'), "-") + " ";
        EXPECT_EQ(rows[i][0], "`" + key + "`");
        EXPECT_THAT(rows[i][1], StartsWith("`" + by_default + "`"));
        EXPECT_THAT(page("docs/man/ib-preflight.conf.5.scd"),
                    HasSubstr("*" + key + "* (" + by_default));
        EXPECT_THAT(page("packaging/ib-preflight.conf"),
                    HasSubstr("\n#" + key + "=" + by_default + "\n"));
        EXPECT_THAT(help, HasSubstr(flag));
    }
}

// The anchors that GitHub makes of a page's headings.
Strings anchors_of(const std::string& text) {
    Strings anchors;
    for (const std::string& line : split(text, '\n')) {
        if (!starts_with(line, "##")) continue;
        std::string& anchor = anchors.emplace_back();
        for (const char c : lower(line.substr(line.find(' ') + 1))) {
            if (c == ' ' || c == '-') anchor += '-';
            if (c == '_' || std::isalnum(static_cast<unsigned char>(c)) != 0) anchor += c;
        }
    }
    return anchors;
}

Strings links_in(const std::string& text) {
    Strings links;
    for (auto at = text.find("]("); at != std::string::npos; at = text.find("](", at + 2)) {
        links.push_back(text.substr(at + 2, text.find(')', at) - at - 2));
    }
    return links;
}

TEST(Manual, EveryLinkLeadsToAPageAndAHeading) {
    Strings names{"README.md", "CHANGELOG.md"};
    for (const std::string& file : list_folder(IBP_SOURCE "/docs")) {
        if (split(file, '.').back() != "md") continue;
        names.push_back("docs/" + file);
        EXPECT_THAT(links_in(page("README.md")), testing::Contains(names.back()));
    }
    ASSERT_GT(names.size(), 2U);
    for (const std::string& name : names) {
        const std::string folder = starts_with(name, "docs/") ? "docs/" : "";
        for (const std::string& link : links_in(page(name))) {
            if (starts_with(link, "https:")) continue;
            const Strings parts = split(link, '#');
            const std::string target = page(parts[0].empty() ? name : folder + parts[0]);
            EXPECT_FALSE(target.empty()) << name << ": " << link;
            if (parts.size() == 1) continue;
            EXPECT_TRUE(contains(anchors_of(target), parts[1])) << name << ": " << link;
        }
    }
}

TEST(Manual, TheManPageHasEveryFlagThatIsNoSetting) {
    const std::string man = page("docs/man/ib-preflight.1.scd");
    for (const std::string subcommand : {"check", "capture", "fabric", "run", "health", "explain",
                                         "summary", "config", "retest"}) {
        const std::string help = shell("ib-preflight " + subcommand + " --help").out;
        ASSERT_THAT(help, HasSubstr("  --version"));
        for (const std::string& line : split(help.substr(0, help.find("\nSettings")), '\n')) {
            if (!starts_with(line, "  --")) continue;
            EXPECT_THAT(man, HasSubstr("*" + fields_of(line)[0] + "*"));
        }
    }
}

TEST(Manual, TheSampleSettingsChangeNothing) {
    const Configuration sample = configured(page("packaging/ib-preflight.conf"));
    EXPECT_THAT(sample.problems, IsEmpty());
    EXPECT_THAT(sample.sources, IsEmpty());
}

// The sources of the target `root` and its entries, and all that they include, with their lines.
std::map<std::string, std::size_t> roots_files() {
    const std::string top = real_path(IBP_SOURCE) + "/";
    Strings paths = nonempty_pieces(read_file(IBP_ROOT_FILES, max_file_bytes).text, '\n');
    std::map<std::string, std::size_t> files;
    for (std::size_t next = 0; next < paths.size(); ++next) {
        const std::string path = real_path(paths[next]);
        const Strings lines = split(read_file(path, max_file_bytes).text, '\n');
        if (!files.emplace(path.substr(top.size()), lines.size() - 1).second) continue;
        for (const std::string& line : lines) {
            if (!starts_with(line, "#include \"")) continue;
            for (const std::string& folder :
                 {path.substr(0, path.rfind('/')), top + "common", top + "spank"}) {
                const std::string header = folder + "/" + split(line, '"')[1];
                if (!exists(header)) continue;
                paths.push_back(header);
                break;
            }
        }
    }
    return files;
}

TEST(Manual, ListsAndCountsTheFilesThatCanRunAsRoot) {
    const auto files = roots_files();
    if (files.count("spank/plugin/step.cpp") == 0) GTEST_SKIP() << "the plugin is not built";
    std::map<std::string, std::pair<Strings, std::size_t>> folders;
    std::size_t total = 0;
    for (const auto& [path, lines] : files) {
        auto& [names, sum] = folders[path.substr(0, path.rfind('/'))];
        const bool has_source = files.count(replaced(path, ".h", ".cpp")) > 0;
        add_once(names,
                 "`" + (has_source ? split(base_name(path), '.')[0] : base_name(path)) + "`");
        sum += lines;
        total += lines;
    }
    std::string table = "|---|---|---|\n";
    for (const auto& [folder, row] : folders) {
        table += "| `" + folder + "` | " + join(row.first, ", ") + " | " +
                 std::to_string(row.second) + " |\n";
    }
    table += "| All | | " + std::to_string(total) + " |\n";
    EXPECT_NE(page("docs/trust.md").find(table), std::string::npos) << "it should have:\n" << table;
    EXPECT_LE(total, 6500U);
}

// Types inside another, such as Trial::State, are known by their whole names.
TEST(Names, OfTypesHaveOneMeaning) {
    const Outcome twice = shell(
        "cd " + shell_word(IBP_SOURCE) +
        R"( && grep -rhoP '^(struct|class|enum class|enum) \K\w+(?= [{:])' common spank torque cli | sort | uniq -c)");
    ASSERT_THAT(twice.out, HasSubstr(" 1 Finding\n"));
    for (const std::string& line : nonempty_pieces(twice.out, '\n')) {
        EXPECT_THAT(line, StartsWith("1 "));
    }
}

TEST(Codes, AreFoundByTheirNames) {
    for (const Code code : all_codes()) EXPECT_EQ(parse_code(name_of(code)), code);
    for (const char* name : {"port_down", "port", "unrecognised", ""}) {
        EXPECT_FALSE(parse_code(name)) << name;
    }
}

TEST(Completion, OffersSubcommandsFlagsAndValues) {
    const auto completed = [](const std::string& words) {
        return shell("source " + shell_word(IBP_SOURCE "/packaging/completion.bash") +
                     "; COMP_WORDS=(ib-preflight " + words +
                     "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _ib_preflight; echo "
                     "\"${COMPREPLY[*]}\"")
            .out;
    };
    EXPECT_EQ(completed("c"), "check capture config\n");
    EXPECT_EQ(completed("summary --e"), "--expect\n");
    EXPECT_EQ(completed("run --mode = o"), "off observe\n");
    EXPECT_EQ(completed("health --format p"), "prometheus\n");
}

}  // namespace ibp::manual_test
