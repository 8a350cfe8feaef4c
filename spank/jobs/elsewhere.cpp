#include "jobs/elsewhere.h"

#include "model/limit.h"

namespace ibp {
namespace {

// Nodes of one partition that sinfo finds alike.
struct NodeGroup {
    std::string partition, state, gres, features;
    std::int64_t cpus = 0;
    std::int64_t megabytes = 0;
    Nodes nodes;
};

std::vector<NodeGroup> groups_in(const std::string& output) {
    std::vector<NodeGroup> groups;
    for (const std::string& line : split(output, '\n')) {
        const Strings fields = split(line, '|');
        if (fields.size() < 7) continue;
        // Which sockets a GPU is near does not matter here.
        groups.push_back({fields[0], fields[1], split(fields[2], '(')[0], fields[3],
                          to_number(fields[4]).value_or(0), to_number(fields[5]).value_or(0),
                          nodes_in(fields[6])});
    }
    return groups;
}

// Whether these have what the job asked for, as far as a node that it was given shows that.
bool stands_in(const NodeGroup& group, const NodeGroup& given, const JobRecord& job) {
    const bool asks_gres = any(job.fields, [](const auto& field) {
        return starts_with(field.first, "TresPer") && holds(field.second, "gres");
    });
    const Strings has = split(group.features, ',');
    const bool lacks_feature =
        any(nonempty_pieces(job["Features"], '&'),
            [&](const std::string& feature) { return !contains(has, feature); });
    const auto memory = parse_size(job["MinMemoryNode"]);
    const bool reserved = contains(split(group.state, '+'), "reserved");
    return (!asks_gres || group.gres == given.gres) &&
           (!lacks_feature || group.features == given.features) &&
           group.cpus >= std::min(given.cpus, job.number("MinCPUsNode")) &&
           (group.megabytes >= given.megabytes || !memory ||
            Limit{static_cast<std::uint64_t>(group.megabytes) * MiB} >= *memory) &&
           (reserved || job["Reservation"].empty());
}

// While a requeued job is completing, NumNodes is what it had. Its number of tasks is then the one
// that it asked for or else its least number of nodes, and from Slurm 23.02 on ReqTRES says.
std::int64_t least_nodes(const JobRecord& ran, const JobRecord& queued) {
    const auto had = static_cast<std::int64_t>(nodes_in(ran["NodeList"]).size());
    const auto asked = to_number(between("," + queued["ReqTRES"], ",node=", ','));
    const std::int64_t least = std::min(had, asked.value_or(had));
    return queued.number("NumTasks") > 0 ? std::min(least, queued.number("NumTasks")) : least;
}

}  // namespace

bool has_pool(const JobRecord& ran) {
    return nodes_in(ran["ReqNodeList"]).size() > nodes_in(ran["NodeList"]).size();
}

Elsewhere look_elsewhere(const Nodes& excluded, const JobRecord& ran, const JobRecord& queued,
                         const AskAboutJob& ask, Deadline deadline) {
    const ChildResult sinfo = ask(
        {"sinfo", "--local", "--noheader", "--exact", "--partition=" + queued["Partition"],
         "--Format=PartitionName:|,StateComplete:|,Gres:|,Features:|,CPUs:|,Memory:|,NodeList:|"},
        deadline);
    const std::vector<NodeGroup> groups = groups_in(sinfo.output);
    // PrivateData can keep the nodes from users, and that must not keep a job on a broken one.
    if (groups.empty()) return {!has_pool(ran) && !is_passing_trouble(sinfo)};

    const Nodes pool = has_pool(ran) ? nodes_in(ran["ReqNodeList"]) : Nodes();
    const Nodes given = nodes_in(ran["NodeList"]);
    const auto models = filtered(groups, [&](const NodeGroup& group) {
        return any(given, [&](const std::string& node) { return group.nodes.count(node) > 0; });
    });
    Elsewhere elsewhere;
    std::map<std::string, std::pair<std::int64_t, std::int64_t>> nodes_and_cpus;
    for (const NodeGroup& group : groups) {
        const bool fits = any(models, [&](auto& model) { return stands_in(group, model, ran); });
        const bool in_service = !is_out_of_service(group.state);
        for (const std::string& node : group.nodes) {
            if (!pool.empty() && pool.count(node) == 0) {
                elsewhere.outside_pool.insert(node);
            } else if (!in_service) {
                elsewhere.out_of_service.insert(node);
            } else if (fits && excluded.count(node) == 0) {
                ++nodes_and_cpus[group.partition].first;
                nodes_and_cpus[group.partition].second += group.cpus;
            }
        }
    }
    const std::int64_t cpus = queued.number("NumTasks") * queued.number("CPUs/Task");
    elsewhere.can_move = any(nodes_and_cpus, [&](const auto& partition) {
        return partition.second.first >= least_nodes(ran, queued) &&
               partition.second.second >= cpus;
    });
    return elsewhere;
}

}  // namespace ibp
