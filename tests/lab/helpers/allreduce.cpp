// The demo's MPI program: every rank adds 1 MiB of ones to the others'. With an argument it is the
// smallest such job, and adds one number. With ALLREDUCE_FOREVER set, it then goes on until it
// fails.

#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    std::vector<int> numbers(argc > 1 ? 1 : (1 << 20) / sizeof(int), 1);
    MPI_Allreduce(MPI_IN_PLACE, numbers.data(), static_cast<int>(numbers.size()), MPI_INT, MPI_SUM,
                  MPI_COMM_WORLD);
    const bool right = numbers == std::vector<int>(numbers.size(), ranks);
    std::printf("rank %d of %d: the sum of %s is %s\n", rank, ranks,
                argc > 1 ? "one number" : "1 MiB", right ? "right" : "WRONG");
    (void)std::fflush(stdout);
    while (std::getenv("ALLREDUCE_FOREVER") != nullptr) {
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
        MPI_Allreduce(MPI_IN_PLACE, numbers.data(), 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return right ? 0 : 1;
}
