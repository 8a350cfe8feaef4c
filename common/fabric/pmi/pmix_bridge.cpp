#include "fabric/pmi/pmix_bridge.h"

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>

#include "text/text.h"

namespace ibp {
namespace {

// The little that we use of the PMIx standard's ABI, which is the same in every libpmix.so.2.
constexpr std::uint16_t type_bool = 1;
constexpr std::uint16_t type_string = 3;
constexpr std::uint16_t type_uint16 = 13;
constexpr std::uint16_t type_uint32 = 14;
constexpr std::uint8_t scope_global = 3;
constexpr std::uint32_t whole_job = UINT32_MAX - 1;
constexpr int done_at_once = -157;

struct Proc {
    std::array<char, 256> job;
    std::uint32_t rank;
};
struct Value {
    std::uint16_t type;
    union {
        bool flag;
        char* string;
        std::uint16_t uint16;
        std::uint32_t uint32;
        std::array<void*, 3> largest_member;
    };
};
struct Info {
    std::array<char, 512> key;
    std::uint32_t flags;
    Value value;
};
using Callback = void (*)(int status, void* context);

const Deadline& never() {
    static const Deadline deadline(std::chrono::hours(24 * 365));
    return deadline;
}

std::string failed(const std::string& answer, std::string reason) {
    reason = printable(reason);
    std::replace(reason.begin(), reason.end(), ' ', '+');
    return "cmd=" + answer + " rc=1 msg=" + reason;
}

// Runs on libpmix's thread. One short line is sent whole, so it cannot mix with another.
void end_barrier(int status, void* channel) {
    static_cast<PmiChannel*>(channel)->send(
        status == 0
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
        require<Proc*, Info*, std::size_t>("PMIx_Init", &self_, nullptr, 0);
        return " rank=" + std::to_string(self_.rank) + " size=" + get(whole_job, "pmix.job.size") +
               " local_rank=" + get(self_.rank, "pmix.lrank");
    }

    void put(const std::string& key, std::string text) {
        Value value{};
        value.type = type_string;
        value.string = text.data();
        require("PMIx_Put", scope_global, key.c_str(), &value);
    }

    // Does not wait, so that a rank that has given up can still finish.
    void begin_barrier(PmiChannel& channel) {
        static const Info collect{{"pmix.collect"}, 0, {type_bool, {true}}};
        require("PMIx_Commit");
        const int status = call<Proc*, std::size_t, const Info*, std::size_t, Callback, void*>(
            "PMIx_Fence_nb", nullptr, 0, &collect, 1, end_barrier, &channel);
        if (status != 0) end_barrier(status == done_at_once ? 0 : status, &channel);
    }

    std::string get(std::uint32_t rank, const std::string& key) {
        const Proc owner{self_.job, rank};
        Value* found = nullptr;
        require<const Proc*, const char*, Info*, std::size_t, Value**>(
            "PMIx_Get", &owner, key.c_str(), nullptr, 0, &found);
        if (found == nullptr) return "";
        const std::unique_ptr<Value, void (*)(void*)> value(found, std::free);
        if (value->type == type_uint16) return std::to_string(value->uint16);
        if (value->type == type_uint32) return std::to_string(value->uint32);
        if (value->type != type_string || value->string == nullptr) return "";
        const std::unique_ptr<char, void (*)(void*)> text(value->string, std::free);
        // A peer's value must not become a second word or line of our answer.
        const std::string word = printable(text.get());
        return contains(word, ' ') ? "" : word;
    }

    void finish() { require<Info*, std::size_t>("PMIx_Finalize", nullptr, 0); }

    void abort(int status) {
        require<int, const char*, Proc*, std::size_t>("PMIx_Abort", status, "a rank is silent",
                                                      nullptr, 0);
    }

private:
    template <class... Arguments>
    int call(const char* name, Arguments... arguments) {
        void* function = library_ == nullptr ? nullptr : dlsym(library_, name);
        if (function == nullptr) throw std::runtime_error(std::string("libpmix lacks ") + name);
        return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
    }

    template <class... Arguments>
    void require(const char* name, Arguments... arguments) {
        const int status = call(name, arguments...);
        if (status == 0) return;
        throw std::runtime_error(name + (" failed with error " + std::to_string(status)));
    }

    void* library_ = nullptr;
    Proc self_{};
};

// The fields of the answer to a request.
std::string carry_out(const PmiMessage& request, Pmix& pmix) {
    const std::string command = request["cmd"];
    // PMI-1 has one set of keys for the whole job, so ours end in "-RANK".
    const Strings key = split(request["key"], '-');
    if (command == "get_place") return pmix.start();
    if (command == "get_my_kvsname") return " kvsname=pmix";
    if (command == "get_host") {
        return " host=" + pmix.get(to_number<std::uint32_t>(request["rank"]).value(), "pmix.hname");
    }
    if (command == "get") {
        return " value=" + pmix.get(to_number<std::uint32_t>(key.at(1)).value(), "ibp." + key[0]);
    }
    if (command == "put") pmix.put("ibp." + key.at(0), request["value"]);
    if (command == "finalize") pmix.finish();
    if (command == "abort") pmix.abort(to_number<int>(request["exitcode"]).value());
    if (command == "publish_name") throw std::runtime_error("Slurm's PMIx cannot publish");
    return "";
}

std::string answer_to(const std::string& command) {
    static const std::map<std::string, std::string> irregular = {{"init", "response_to_init"},
                                                                 {"get_my_kvsname", "my_kvsname"},
                                                                 {"barrier_in", "barrier_out"},
                                                                 {"publish_name", "publish_result"},
                                                                 {"finalize", "finalize_ack"}};
    const auto found = irregular.find(command);
    return found == irregular.end() ? command + "_result" : found->second;
}

}  // namespace

void bridge_to_pmix(PmiChannel& channel) {
    Pmix pmix;
    for (;;) {
        const PmiReceipt request = channel.receive(never());
        if (request.failure) return;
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
