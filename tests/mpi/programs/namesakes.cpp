// Two overloads and two lambdas. The test knows their lines.
#include "cpu.h"

#include <mpi.h>

APART static void kernel(int ms)
{
    WORK(ms);
}

APART static void kernel(double ms)
{
    WORK(ms + 1);
}

int main()
{
    MPI_Init(nullptr, nullptr);
    kernel(80);
    kernel(80.0);
    [] { WORK(80); }();
    [] { WORK(81); }();
    return MPI_Finalize();
}
