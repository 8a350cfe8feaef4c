// Real NCCL without a GPU: each rank sends host memory to the next through NCCL's own verbs
// transport, on each device in the order that NCCL gives them. NCCL listens on a socket, so this is
// for the guests only.
//
//   nccl-ring [--cross] [--forever] [FOLDER RANK COUNT]
//
// The ranks meet in FOLDER, which must be new and shared. Under srun all three have defaults.
// --cross sends to the next rank's next device, as NCCL may unless NCCL_CROSS_NIC=0.
// --forever goes on until NCCL fails.

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

namespace {

// The start of version 12 of NCCL's interface for network plugins.
struct Transport {
    const char* name;
    int (*init)(void** context, uint64_t communicator, int* traffic_class, void* logger,
                void* profiler);
    int (*devices)(int* count);
    void* properties;
    int (*listen)(void* context, int device, void* handle, void** listener);
    int (*connect)(void* context, int device, void* handle, void** connection, void** offload);
    int (*accept)(void* listener, void** connection, void** offload);
    int (*register_memory)(void* connection, void* data, size_t size, int type, void** region);
    void* register_dmabuf;
    void* deregister_memory;
    int (*send)(void* connection, void* data, size_t size, int tag, void* region, void* profile,
                void** request);
    int (*receive)(void* connection, int count, void** data, size_t* sizes, int* tags,
                   void** regions, void** profiles, void** request);
    void* flush;
    int (*test)(void* request, int* done, int* sizes);
};

constexpr size_t handle_size = 128;
constexpr size_t message_size = 16 << 10;
constexpr int host_memory = 1;
// NCCL takes its queue pairs in turn, and NCCL_IB_QPS_PER_CONNECTION may ask for this many.
constexpr int rounds = 8;
constexpr std::chrono::seconds patience{120};

struct Ring {
    std::string folder;
    int rank = 0, count = 0;
    bool cross = false, forever = false;
} ring;

[[noreturn]] void fail(const std::string& why) {
    std::ofstream(ring.folder + "/failed").close();
    (void)std::fflush(stdout);
    (void)std::fprintf(stderr, "nccl-ring: rank %d: %s\n", ring.rank, why.c_str());
    _exit(1);
}

void must(int result, const char* call) {
    if (result != 0) fail(std::string(call) + " returned " + std::to_string(result));
}

// A real job would hang once a rank has failed, which would only cost the tests time.
template <class Condition>
void wait_for(const char* what, Condition met) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    for (int tries = 1; !met(); ++tries) {
        if (tries % 16 == 0 && access((ring.folder + "/failed").c_str(), F_OK) == 0) {
            fail("another rank failed");
        }
        if (std::chrono::steady_clock::now() > deadline) {
            fail(std::string("gave up waiting for ") + what);
        }
        usleep(tries < 16 ? 5000 : 40000);
    }
}

// Returns what each rank gave.
std::vector<std::string> exchange(const std::string& topic, const std::string& mine) {
    const auto path = [&](int rank) {
        return ring.folder + "/" + topic + "." + std::to_string(rank);
    };
    const std::string draft = path(ring.rank) + ".draft";
    std::ofstream(draft) << mine;
    if (std::rename(draft.c_str(), path(ring.rank).c_str()) != 0) {
        fail("cannot write to " + ring.folder);
    }
    std::vector<std::string> all;
    for (int rank = 0; rank < ring.count; ++rank) {
        wait_for("the other ranks", [&] { return access(path(rank).c_str(), F_OK) == 0; });
        std::ifstream file(path(rank));
        all.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
    }
    return all;
}

// The library does not export its transport, so tools/lab.bash notes where it lies.
const Transport& load_transport() {
    void* library = dlopen("/opt/nccl/libnccl.so.2", RTLD_NOW);
    if (library == nullptr) fail(dlerror());
    link_map* map = nullptr;
    uintptr_t offset = 0;
    std::ifstream("/opt/nccl/ncclNetIb") >> std::hex >> offset;
    if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0 || offset == 0) {
        fail("cannot find ncclNetIb");
    }
    // This reads the variables and the files, and picks the interface for sockets.
    std::array<char, handle_size> id{};
    must(reinterpret_cast<int (*)(void*)>(dlsym(library, "ncclGetUniqueId"))(id.data()),
         "ncclGetUniqueId");
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return *reinterpret_cast<const Transport*>(map->l_addr + offset);
}

struct End {
    void *connection = nullptr, *region = nullptr, *request = nullptr;
    std::vector<char> data = std::vector<char>(message_size);
    int done = 0;
};

struct Channel {
    void* listener = nullptr;
    End in, out;
};

// A node with fewer devices than another uses some of them twice.
std::vector<Channel> connect_channels(const Transport& net) {
    void* context = nullptr;
    int traffic_class = -1, devices = 0;
    size_t most = 0;
    must(net.init(&context, 0, &traffic_class, nullptr, nullptr), "init");
    must(net.devices(&devices), "devices");
    if (devices == 0) fail("NCCL found no device, and would use sockets");
    for (const std::string& theirs : exchange("devices", std::to_string(devices))) {
        most = std::max<size_t>(most, std::stoul(theirs));
    }
    std::vector<Channel> channels(most);
    std::string handles(most * handle_size, '\0');
    for (size_t i = 0; i < most; ++i) {
        const int device = static_cast<int>(ring.cross ? i + 1 : i) % devices;
        must(net.listen(context, device, &handles[i * handle_size], &channels[i].listener),
             "listen");
    }
    handles = exchange("handles", handles)[static_cast<size_t>((ring.rank + 1) % ring.count)];
    wait_for("connections", [&] {
        bool all = true;
        for (size_t i = 0; i < most; ++i) {
            void *offload = nullptr, *&in = channels[i].in.connection,
                 *&out = channels[i].out.connection;
            char* handle = &handles[i * handle_size];
            if (out == nullptr) {
                must(net.connect(context, static_cast<int>(i) % devices, handle, &out, &offload),
                     "connect");
            }
            if (in == nullptr) must(net.accept(channels[i].listener, &in, &offload), "accept");
            all = all && in != nullptr && out != nullptr;
        }
        return all;
    });
    for (Channel& channel : channels) {
        for (End* end : {&channel.in, &channel.out}) {
            must(net.register_memory(end->connection, end->data.data(), message_size, host_memory,
                                     &end->region),
                 "regMr");
        }
    }
    return channels;
}

bool advance(const Transport& net, Channel& channel) {
    End &in = channel.in, &out = channel.out;
    void *data = in.data.data(), *profile = nullptr;
    size_t size = message_size;
    int tag = 0, moved = 0;
    if (in.request == nullptr) {
        must(net.receive(in.connection, 1, &data, &size, &tag, &in.region, &profile, &in.request),
             "irecv");
    }
    if (out.request == nullptr) {
        must(
            net.send(out.connection, out.data.data(), size, tag, out.region, profile, &out.request),
            "isend");
    }
    for (End* end : {&in, &out}) {
        if (end->request != nullptr && end->done == 0) {
            must(net.test(end->request, &end->done, &moved), "test");
        }
    }
    return in.done != 0 && out.done != 0;
}

void transfer(const Transport& net, std::vector<Channel>& channels, char pattern) {
    for (Channel& channel : channels) {
        std::fill(channel.out.data.begin(), channel.out.data.end(), pattern);
        channel.in.request = channel.out.request = nullptr;
        channel.in.done = channel.out.done = 0;
    }
    wait_for("data", [&] {
        bool all = true;
        for (Channel& channel : channels) all = advance(net, channel) && all;
        return all;
    });
    for (const Channel& channel : channels) {
        if (channel.in.data != channel.out.data) fail("wrong data arrived");
    }
}

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "0";
}

}  // namespace

int main(int argc, char** argv) {
    std::vector<std::string> words;
    for (const std::string& word : std::vector<std::string>(argv + 1, argv + argc)) {
        ring.cross = ring.cross || word == "--cross";
        ring.forever = ring.forever || word == "--forever";
        if (word != "--cross" && word != "--forever") words.push_back(word);
    }
    if (words.empty()) {
        // A restarted slurmctld gives job numbers out again, but hardly with the same port for
        // srun.
        words = {variable("HOME") + "/.nccl-ring." + variable("SLURM_JOB_ID") + "." +
                     variable("SLURM_STEP_ID") + "." + variable("SLURM_SRUN_COMM_PORT"),
                 variable("SLURM_PROCID"), variable("SLURM_NTASKS")};
    }
    if (words.size() != 3 || std::stoi(words[2]) < 1) {
        (void)std::fputs("usage: nccl-ring [--cross] [--forever] [FOLDER RANK COUNT]\n", stderr);
        return 2;
    }
    ring.folder = words[0];
    ring.rank = std::stoi(words[1]);
    ring.count = std::stoi(words[2]);
    mkdir(ring.folder.c_str(), 0755);

    const Transport& net = load_transport();
    std::vector<Channel> channels = connect_channels(net);
    for (int round = 1; round <= rounds; ++round) transfer(net, channels, static_cast<char>(round));
    exchange("done", "");
    if (ring.rank == 0) {
        std::printf("nccl-ring: %d ranks moved data on %zu channels\n", ring.count,
                    channels.size());
    }
    (void)std::fflush(stdout);
    for (unsigned round = 0; ring.forever; ++round) {
        usleep(200000);
        transfer(net, channels, static_cast<char>(round));
    }
    // NCCL's threads still run, and its destructors expect a GPU.
    _exit(0);
}
