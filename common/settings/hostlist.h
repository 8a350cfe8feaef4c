#pragma once

#include "text/text.h"

namespace ibp {

// "gpu[01-16,20],login*". Padding counts: n[01-02] is not n1.
class HostList {
public:
    static std::optional<HostList> parse(std::string_view text);

    // Letter case makes no difference. The cost does not depend on the size of a range.
    bool matches(std::string_view host) const;
    // Nothing if the list has a '*' or more than `most` names.
    std::optional<Strings> expand(std::size_t most) const;

private:
    struct Range {
        std::uint64_t first;
        std::uint64_t last;
        std::size_t width;
    };
    // Either ranges, or a literal, which may be "*".
    struct Part {
        std::string literal;
        std::vector<Range> ranges;

        bool matches(std::string_view text) const;
    };
    using Pattern = std::vector<Part>;

    static std::vector<Range> parse_ranges(std::string_view text);

    std::vector<Pattern> patterns_;
};

// A number in a name, and back.
std::optional<std::uint64_t> host_number(std::string_view digits);
std::string padded(std::uint64_t number, std::size_t width);

// The names in a list that Slurm or `fold_hosts` wrote; none if it is no such list.
Strings hosts_in(std::string_view list);

// n1, n2, n3 and n7 as "n[1-3,7]", which Slurm, clush and pdsh all read.
std::string fold_hosts(const Strings& hosts);
// Also "n[1-40]-ib", which Slurm 22.05 refuses, and "x[1000-1003]c[0-7]".
std::string fold_hosts_for_people(const Strings& hosts);

}  // namespace ibp
