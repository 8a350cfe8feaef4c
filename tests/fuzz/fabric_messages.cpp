// What the ranks of `fabric` send each other.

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
    if (const auto head = read_head(bytes, 0)) Arrivals().count(*head, bytes.size());
    read_and_write<Order>(bytes);
    const auto card = read_and_write<fabric::Card>(bytes);
    const auto answer = read_and_write<Answer>(bytes);
    if (!card && !answer) return;

    // One rank of five says it, and the others are sound.
    Simulation job{cards_for(5, 2), at({}, {}), 1, true};
    if (card) job.cards[2] = *card;
    job.meddle = [&](std::uint32_t rank, fabric::Stage /*stage*/, Answer& own) {
        if (rank == 2 && answer) {
            own = {own.token, answer->tallies, answer->bytes_per_second, answer->trouble};
        }
    };
    const Network network = job.run();
    for (const End& port : blamed_ports(network)) {
        require(port.first == 2, "another node is blamed");
    }
    const FabricReport report(network.cards, judge_network(network, 1), Settings());
    for (const std::string& line : split(report.as_text(false) + report.as_json(), '\n')) {
        require(printable(line) == line, "the report is not printable");
    }
}

}  // namespace

Property fabric_messages() {
    return {"fabric_messages",
            check,
            {"1,",
             "1,",
             "0,",
             "2,",
             ",",
             "ff,",
             "ffffffffffffffff,",
             "%1b%ff+,",
             "1,n9,0,1,",
             "1,n9,1,",
             "mlx5_0:1,InfiniBand,64,1,2,3,1000,0,1,0,,%0a,",
             "link-mtu,0,4,0,%00,user,x,0,",
             ",0,0,",
             "0,,0,0,",
             "1,7,1,",
             "2,28,0,0,6e,",
             "1,,",
             encode(cards_for(1, 2)[0]),
             encode(Answer{7, {{1, 255, 4, true}}, 1}),
             encode(Order{7, fabric::Stage::bandwidth, {{}}})}};
}

}  // namespace ibp
