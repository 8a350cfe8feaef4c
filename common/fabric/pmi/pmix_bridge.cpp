#include <dlfcn.h>
#include <pmix.h>

#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "fabric/pmi/pmi1.h"
#include "os/child.h"

namespace ibp {
namespace {

// A function of libpmix, with the type that its header gives it. The library is never linked.
#define IBP_PMIX(function) find<decltype(function)>(#function)

template <class Function>
struct PmixFunction {
    template <class... Arguments>
    void require(Arguments... arguments) const {
        const pmix_status_t status = call(arguments...);
        if (status == PMIX_SUCCESS) return;
        throw std::runtime_error(name + (" failed with error " + std::to_string(status)));
    }

    const char* name;
    Function* call;
};

Deadline never() { return Deadline(std::chrono::hours(24 * 365)); }

std::string failed(const std::string& answer, const std::string& reason) {
    return "cmd=" + answer + " rc=1 msg=" + replaced(printable(reason), " ", "+");
}

// Runs on libpmix's thread. One short line is sent whole, so it cannot mix with another.
void end_barrier(pmix_status_t status, void* channel) {
    static_cast<PmiChannel*>(channel)->send(
        status == PMIX_SUCCESS
            ? "cmd=barrier_out"
            : failed("barrier_out", "PMIx_Fence failed with error " + std::to_string(status)),
        never());
}

// Its functions throw what they cannot do.
class Pmix {
public:
    // The fields that follow "cmd=get_place_result".
    std::string start() {
        // Global, since its own plugins look for its symbols.
        library_ = dlopen("libpmix.so.2", RTLD_LAZY | RTLD_GLOBAL);
        if (library_ == nullptr) {
            throw std::runtime_error(std::string(dlerror()) +
                                     "; add the folder of the launcher's libpmix to "
                                     "LD_LIBRARY_PATH, or use srun --mpi=pmi2");
        }
        IBP_PMIX(PMIx_Init).require(&self_, nullptr, 0U);
        return " rank=" + std::to_string(self_.rank) +
               " size=" + get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE) +
               " local_rank=" + get(self_.rank, PMIX_LOCAL_RANK);
    }

    void put(const std::string& key, const std::string& text) {
        store(PMIX_GLOBAL, key, text);
        fresh_keys_.push_back(key);
    }

    // Does not wait, so that a rank that has given up can still finish.
    void begin_barrier(PmiChannel& channel) {
        // Each fence sends all that was ever put, so what the last one sent is emptied. A rank on
        // this node may still be reading it, and keeps its own copy.
        for (const std::string& key : std::exchange(sent_keys_, std::exchange(fresh_keys_, {}))) {
            store(PMIX_REMOTE, key, "-");
        }
        IBP_PMIX(PMIx_Commit).require();
        const pmix_status_t status =
            IBP_PMIX(PMIx_Fence_nb).call(nullptr, 0, &collect_, 1, end_barrier, &channel);
        if (status == PMIX_SUCCESS) return;
        end_barrier(status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status, &channel);
    }

    std::string get(pmix_rank_t rank, const std::string& key) {
        pmix_proc_t owner = self_;
        owner.rank = rank;
        pmix_value_t* found = nullptr;
        IBP_PMIX(PMIx_Get).require(&owner, key.c_str(), nullptr, 0U, &found);
        if (found == nullptr) return "";
        const std::unique_ptr<pmix_value_t, void (*)(void*)> value(found, std::free);
        if (value->type == PMIX_UINT16) return std::to_string(value->data.uint16);
        if (value->type == PMIX_UINT32) return std::to_string(value->data.uint32);
        if (value->type != PMIX_STRING || value->data.string == nullptr) return "";
        const std::unique_ptr<char, void (*)(void*)> text(value->data.string, std::free);
        // A peer's value must not become a second word or line of our answer.
        const std::string word = printable(text.get());
        return contains(word, ' ') ? "" : word;
    }

    void finish() { IBP_PMIX(PMIx_Finalize).require(nullptr, 0U); }
    void abort(int status) {
        IBP_PMIX(PMIx_Abort).require(status, "a rank is silent", nullptr, 0U);
    }

private:
    void store(pmix_scope_t scope, const std::string& key, std::string text) {
        pmix_value_t value{};
        value.type = PMIX_STRING;
        value.data.string = text.data();
        IBP_PMIX(PMIx_Put).require(scope, key.c_str(), &value);
    }

    template <class Function>
    PmixFunction<Function> find(const char* name) const {
        void* address = library_ == nullptr ? nullptr : dlsym(library_, name);
        if (address == nullptr) throw std::runtime_error(std::string("libpmix lacks ") + name);
        return {name, reinterpret_cast<Function*>(address)};
    }

    void* library_ = nullptr;
    pmix_proc_t self_{};
    Strings fresh_keys_;
    Strings sent_keys_;
    // Not by PMIX_INFO_LOAD, which calls into the library. A fence reads it after it has begun.
    pmix_info_t collect_{PMIX_COLLECT_DATA, 0, {PMIX_BOOL, {true}}};
};

// The fields of the answer to a request.
std::string carry_out(const PmiMessage& request, Pmix& pmix) {
    const std::string command = request["cmd"];
    // PMI-1 has one set of keys for the whole job, so ours end in "-RANK".
    const Strings key = split(request["key"], '-');
    if (command == "get_place") return pmix.start();
    if (command == "get_my_kvsname") return " kvsname=pmix";
    if (command == "get_host") {
        return " host=" +
               pmix.get(to_number<std::uint32_t>(request["rank"]).value(), PMIX_HOSTNAME);
    }
    if (command == "get") {
        return " value=" + pmix.get(to_number<std::uint32_t>(key.at(1)).value(), key[0]);
    }
    if (command == "put") pmix.put(key.at(0), request["value"]);
    if (command == "finalize") pmix.finish();
    if (command == "abort") pmix.abort(to_number<int>(request["exitcode"]).value());
    if (command == "publish_name") throw std::runtime_error("Slurm's PMIx cannot publish");
    return "";
}

std::string answer_to(const std::string& command) {
    if (command == "init") return "response_to_init";
    if (command == "get_my_kvsname") return "my_kvsname";
    if (command == "barrier_in") return "barrier_out";
    if (command == "publish_name") return "publish_result";
    return command == "finalize" ? "finalize_ack" : command + "_result";
}

}  // namespace

void bridge_to_pmix() {
    PmiChannel channel{Fd(channel_fd)};
    Pmix pmix;
    for (;;) {
        const PmiReceipt request = channel.receive(never());
        // With no destructor, since libpmix's thread may still use the channel.
        if (request.failure) _exit(0);
        const std::string answer = answer_to(request.message["cmd"]);
        try {
            if (answer == "barrier_out") {
                pmix.begin_barrier(channel);
            } else {
                channel.send("cmd=" + answer + carry_out(request.message, pmix), never());
            }
        } catch (const std::exception& problem) {
            channel.send(failed(answer, problem.what()), never());
        }
    }
}

}  // namespace ibp
