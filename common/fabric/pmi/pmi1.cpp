#include "fabric/pmi/pmi1.h"

#include <cerrno>

#include "os/identity.h"
#include "settings/hostlist.h"

namespace ibp {
namespace {

constexpr std::size_t max_store_name_bytes = 64;
// Longer than a barrier takes in a sound job, which then never troubles the launcher's own node.
constexpr Milliseconds patience_in_barrier(5000);
// Each look-up is a connection to srun, so the first rank of each block asks about all of it.
constexpr int ranks_in_block = 100;

bool is_word(const std::string& text, std::size_t max_bytes) {
    const auto is_odd = [](char c) { return c <= ' ' || c > '~' || c == '='; };
    return !text.empty() && text.size() <= max_bytes && !any(text, is_odd);
}

bool is_key(const std::string& text) {
    return is_word(text, max_key_bytes) && keep_characters(text, "") == text;
}

RendezvousError error(std::string message) { return {false, std::move(message)}; }

RendezvousError too_late() { return {true, "the launcher did not answer in time"}; }

RendezvousError lost(const std::string& cause) {
    return error("lost the connection to the launcher: " + cause);
}

RendezvousFailure refusal_in(const PmiMessage& answer) {
    // mpiexec gives no status with some of its answers.
    if (one_of(answer["rc"], {"", "0"})) return std::nullopt;
    const std::string reason = replaced(answer["msg"], "+", " ");
    if (!reason.empty()) return error(printable(reason.substr(0, 300)));
    return error("the launcher answered " + excerpt(answer["cmd"]) + " with the error " +
                 excerpt(answer["rc"]));
}

// Slurm's names for the step's nodes, unless they are those of some other step that we inherited.
Strings slurm_hosts(const std::vector<int>& node_of_rank, int own_rank) {
    const auto list = HostList::parse(environment_value("SLURM_STEP_NODELIST"));
    if (!list || node_of_rank.empty()) return {};
    const auto count =
        static_cast<std::size_t>(*std::max_element(node_of_rank.begin(), node_of_rank.end())) + 1;
    Strings hosts = list->expand(count).value_or(Strings());
    if (hosts.size() != count) return {};
    const auto own_node =
        static_cast<std::size_t>(node_of_rank[static_cast<std::size_t>(own_rank)]);
    if (lower(hosts[own_node]) != lower(environment_value("SLURMD_NODENAME"))) return {};
    return hosts;
}

}  // namespace

// Only spaces part the words, so a value with a tab in it is seen to be garbled.
PmiMessage::PmiMessage(std::string_view line) {
    for (const std::string& word : nonempty_pieces(line, ' ')) {
        if (contains(word, '=')) fields.emplace(word.substr(0, word.find('=')), after(word, "="));
    }
}

RendezvousFailure PmiChannel::send(const std::string& line, Deadline deadline) const {
    if (lines_.send_line(line, deadline)) return std::nullopt;
    return errno == EAGAIN ? too_late() : lost(error_text(errno));
}

PmiReceipt PmiChannel::receive(Deadline deadline) {
    if (const auto line = lines_.read_line(deadline)) return {PmiMessage(*line), std::nullopt};
    if (lines_.overflowed()) return {PmiMessage(), lost("it sent a line of over 1 MiB")};
    return {PmiMessage(), lines_.closed ? lost("it hung up") : too_late()};
}

std::vector<int> nodes_of_ranks(std::string_view mapping, int size) {
    if (!starts_with(mapping, "(vector,(") || mapping.substr(mapping.size() - 2) != "))") return {};
    mapping = after(mapping, ",(");

    const auto wanted = static_cast<std::size_t>(size);
    std::vector<int> nodes;
    for (const std::string& block : split(mapping, '(')) {
        const Strings numbers = split(block.substr(0, block.find(')')), ',');
        if (numbers.size() != 3) return {};
        const int first = to_number<int>(numbers[0]).value_or(-1);
        const int count = to_number<int>(numbers[1]).value_or(0);
        const int ranks = to_number<int>(numbers[2]).value_or(0);
        if (first < 0 || first > max_ranks || count < 1 || ranks < 1) return {};
        for (int node = 0; node < count && nodes.size() < wanted; ++node) {
            nodes.resize(std::min(wanted, nodes.size() + static_cast<std::size_t>(ranks)),
                         first + node);
        }
    }
    for (std::size_t rank = 0; nodes.size() < wanted; ++rank) nodes.push_back(nodes[rank]);
    return nodes;
}

PmiReceipt Pmi1::await(const std::string& answer, Deadline deadline) {
    for (;;) {
        PmiReceipt receipt = channel_.receive(deadline);
        if (receipt.failure) return receipt;
        const std::string kind = receipt.message["cmd"];
        // A barrier can end while we ask about something else.
        const bool ends_barrier = in_barrier_ && kind == "barrier_out";
        if (ends_barrier) in_barrier_ = false;
        if (kind == answer) return receipt;
        if (!ends_barrier) {
            return {receipt.message,
                    error("the launcher sent \"" + excerpt(kind) + "\" instead of " + answer)};
        }
        if (auto refusal = refusal_in(receipt.message)) return {PmiMessage(), refusal};
    }
}

PmiReceipt Pmi1::ask(const std::string& request, const std::string& answer, Deadline deadline) {
    if (!broken_) broken_ = channel_.send(request, deadline);
    if (broken_) return {PmiMessage(), broken_};
    PmiReceipt receipt = await(answer, deadline);
    broken_ = receipt.failure;
    if (!receipt.failure) receipt.failure = refusal_in(receipt.message);
    return receipt;
}

RendezvousFailure Pmi1::join(const std::string& rank, const std::string& size, Deadline deadline) {
    rank_ = to_number<int>(rank).value_or(-1);
    size_ = to_number<int>(size).value_or(0);
    if (rank_ < 0 || rank_ >= size_ || size_ > max_ranks) {
        return error("the launcher calls this rank \"" + excerpt(rank) + "\" of \"" +
                     excerpt(size) + "\"");
    }
    const PmiReceipt greeting =
        ask("cmd=init pmi_version=1 pmi_subversion=1", "response_to_init", deadline);
    if (greeting.failure) return greeting.failure;

    const PmiReceipt name = ask("cmd=get_my_kvsname", "my_kvsname", deadline);
    if (name.failure) return name.failure;
    store_ = name.message["kvsname"];
    if (!is_word(store_, max_store_name_bytes)) {
        return error("the launcher calls its store \"" + excerpt(store_) + "\"");
    }

    // A launcher need not have this key.
    const PmiReceipt mapping =
        ask("cmd=get kvsname=" + store_ + " key=PMI_process_mapping", "get_result", deadline);
    if (!mapping.failure) node_of_rank_ = nodes_of_ranks(mapping.message["value"], size_);
    return broken_;
}

bool Pmi1::first_on_node() const {
    if (node_of_rank_.empty()) return true;
    const auto own = node_of_rank_.begin() + rank_;
    return std::find(node_of_rank_.begin(), own, *own) == own;
}

RendezvousFailure Pmi1::put(const std::string& key, const std::string& value, Deadline deadline) {
    if (!is_key(key) || !is_word(value, max_value_bytes)) {
        return error("PMI cannot hold " + excerpt(key) + "=" + excerpt(value));
    }
    return ask("cmd=put" + place_of(key, rank_) + " value=" + value, "put_result", deadline)
        .failure;
}

// A barrier never says whom it waits for. But what is published as the name of a service can be
// looked up without one, so a rank that has waited long publishes that it is here.
RendezvousFailure Pmi1::barrier(Deadline deadline) {
    if (in_barrier_) return error("the last barrier has not ended");
    if (!broken_) broken_ = channel_.send("cmd=barrier_in", deadline);
    if (broken_) return broken_;
    ++barriers_;
    in_barrier_ = true;
    arrival_published_ = false;

    PmiReceipt end =
        await("barrier_out", Deadline(std::min(deadline.left() / 2, patience_in_barrier)));
    if (end.failure && end.failure->timed_out) {
        arrival_published_ = publish(arrival_name(rank_), "here", deadline);
        if (broken_ || !in_barrier_) return broken_;
        if (arrival_published_ && rank_ > 0 && rank_ % ranks_in_block == 0) {
            end = await("barrier_out", Deadline(deadline.left() / 2));
            if (!end.failure) return refusal_in(end.message);
            if (!end.failure->timed_out) return broken_ = end.failure;
            call_the_roll(deadline);
            if (broken_ || !in_barrier_) return broken_;
        }
        end = await("barrier_out", deadline);
    }
    if (!end.failure) return refusal_in(end.message);
    if (end.failure->timed_out) return RendezvousError{true, "not every rank answered in time"};
    return broken_ = end.failure;
}

std::string Pmi1::place_of(const std::string& key, int rank) const {
    return " kvsname=" + store_ + " key=" + key + "-" + std::to_string(rank);
}

std::string Pmi1::arrival_name(int rank) const {
    return "ibp-" + store_ + "-" + std::to_string(barriers_) + "-" + std::to_string(rank);
}

bool Pmi1::publish(const std::string& name, const std::string& value, Deadline deadline) {
    const PmiReceipt published =
        ask("cmd=publish_name service=" + name + " port=" + value, "publish_result", deadline);
    return !published.failure && published.message["info"] != "fail";
}

std::string Pmi1::look_up(const std::string& name, Deadline deadline) {
    return ask("cmd=lookup_name service=" + name, "lookup_result", deadline).message["port"];
}

void Pmi1::call_the_roll(Deadline deadline) {
    std::string roll;
    for (int rank = rank_; rank < std::min(rank_ + ranks_in_block, size_) && in_barrier_; ++rank) {
        roll += rank == rank_ || look_up(arrival_name(rank), deadline) == "here" ? 'Y' : 'N';
    }
    publish(arrival_name(rank_) + "-roll", roll, deadline);
}

std::optional<bool> Pmi1::reached_barrier(int rank, Deadline deadline) {
    if (rank == rank_) return true;
    if (!arrival_published_) return std::nullopt;
    const auto place = static_cast<std::size_t>(rank % ranks_in_block);
    const int first = rank - rank % ranks_in_block;
    const auto [roll, is_new] = rolls_.try_emplace(first);
    if (is_new && first > 0) roll->second = look_up(arrival_name(first) + "-roll", deadline);
    // One that missed the roll may have come since.
    const bool here = (place < roll->second.size() && roll->second[place] == 'Y') ||
                      look_up(arrival_name(rank), deadline) == "here";
    if (broken_) return std::nullopt;
    // A rank that comes last ends the barrier, and publishes nothing.
    return here || !in_barrier_;
}

RendezvousValue Pmi1::get(int rank, const std::string& key, Deadline deadline) {
    if (!is_key(key)) return {"", error("PMI cannot hold the key " + excerpt(key))};
    const std::string what = "the value \"" + key + "\" of rank " + std::to_string(rank);
    const PmiReceipt found = ask("cmd=get" + place_of(key, rank), "get_result", deadline);
    if (broken_) return {"", broken_};
    if (found.failure) return {"", error("the launcher does not have " + what)};
    const std::string value = found.message["value"];
    if (!is_word(value, max_value_bytes)) return {"", error(what + " is garbled")};
    return {value, std::nullopt};
}

std::string Pmi1::host_of(int rank, Deadline /*deadline*/) {
    if (!hosts_) hosts_ = slurm_hosts(node_of_rank_, rank_);
    if (hosts_->empty() || rank < 0 || rank >= size_) return "";
    return printable(
        (*hosts_)[static_cast<std::size_t>(node_of_rank_[static_cast<std::size_t>(rank)])]);
}

void Pmi1::finish(Deadline deadline) {
    // Also after a failure: this is what keeps the launcher from killing the rank that reports.
    if (!channel_.send("cmd=finalize", deadline)) await("finalize_ack", deadline);
}

void Pmi1::abort(int status, Deadline deadline) {
    // No answer comes. The wait lets the launcher act before it sees this rank exit.
    if (!channel_.send("cmd=abort exitcode=" + std::to_string(status), deadline)) {
        await("abort_result", deadline);
    }
}

}  // namespace ibp
