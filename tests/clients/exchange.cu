// Each MPI rank fills a buffer on its device, and hands the device pointer itself to MPI.
#include "tests/e2e/expect.h"

#define OMPI_SKIP_MPICXX
#include <mpi.h>

__global__ void fill(int *values, int rank) {
    values[GID] = GID * (rank + 1);
}

__global__ void add_one(int *values) {
    values[GID]++;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    EXPECT_EQ(ranks, 2);
    // Short messages are copied at once, and long ones are read from the other process.
    for (int count : {128, 1 << 20}) {
        int *mine = zeros<int>(count), *theirs = zeros<int>(count), other = 1 - rank;
        fill<<<count / 128, 128>>>(mine, rank);
        SYNC();
        MPI_Sendrecv(mine, count, MPI_INT, other, 0, theirs, count, MPI_INT, other, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        add_one<<<count / 128, 128>>>(theirs);
        EXPECT_EACH(theirs, count, i * (other + 1) + 1);
        MPI_Allreduce(MPI_IN_PLACE, mine, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        EXPECT_EACH(mine, count, 3 * i);
    }
    MPI_Finalize();
    return ok();
}
