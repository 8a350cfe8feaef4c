// What the ranks of `fabric` send each other.

#include <cerrno>
#include <stdexcept>

#include "fabric/job_report.h"
#include "fabric/plan/conductor.h"
#include "fabric/traffic/exchange.h"
#include "properties.h"
#include "simulation.h"

namespace ibp {
namespace {

using namespace fabric;

template <class Message>
std::optional<Message> read_and_write(const std::string& bytes) {
    auto message = decode<Message>(bytes);
    if (!message) return message;
    const std::string text = encode(*message);
    require(printable(text).find_first_of(" =\\") == std::string::npos, "PMI cannot hold it");
    const auto again = decode<Message>(text);
    require(again && encode(*again) == text, "it reads back differently");
    return message;
}

void check(const std::string& bytes) {
    if (const auto head = read_head(bytes, 0)) Arrivals().count(*head);
    read_and_write<Bulletin>(bytes);
    read_and_write<Introduction>(bytes);
    static const std::string model = encode(healthy_nodes(1, 2)[0]);
    restore(model, bytes);
    read_and_write<WorkOrder>(bytes);
    const auto info = read_and_write<fabric::NodeInfo>(bytes);
    const auto answer = read_and_write<WorkResult>(bytes);
    if (!info && !answer) return;
    const std::string whole = info ? encode(*info) : encode(*answer);
    require(restore(model, shorten(model, whole)) == whole, "it is restored differently");

    // One rank of five says it, and the others are sound.
    Simulation job{healthy_nodes(5, 2), at({}, {}), 1, true};
    if (info) job.infos[2] = *info;
    job.meddle = [&](std::uint32_t rank, fabric::Phase /*phase*/, WorkResult& own) {
        if (rank == 2 && answer) own = *answer;
    };
    const Network network = job.run();
    for (const End& port : blamed_ports(network)) {
        require(port.first == 2, "another node is blamed");
    }
    const FabricReport report(network.nodes, judge_network(network, 1), Settings());
    for (const std::string& line : split(report.as_text(false) + report.as_json(), '\n')) {
        require(printable(line) == line, "the report is not printable");
    }
}

}  // namespace

Property fabric_messages() {
    return {"fabric_messages",
            check,
            {"3,", "3,", "1,", ",", ",,,,", "3_,", "*2,", "f__________,", "%1b%ff+,", "3,n9,1,",
             "3,n9,,,link-mtu,,,,,,1,", "mlx5_0:1,InfiniBand,64,100,1,1,,1,1,1,1,%0a,1,",
             "{~code~:~link-mtu~!~severity~:~failure~!~message~:~%5cu001b~},", "3,1,2,1,k,2,1,1K,",
             encode(healthy_nodes(1, 2)[0]),
             encode(WorkResult{{{1, {{255, 4, true}}, ENETUNREACH}}, 1, "", {{}}}),
             encode(Bulletin{7, fabric::Phase::first_round, 2, {{5}}, {{{1}, {{5}}}}}),
             encode(WorkOrder{7, fabric::Phase::bandwidth, 2, {{}}})}};
}

}  // namespace ibp
