/* Uses the stand-in for CUDA without MPI. It can load plug-ins, as a program with CUDA's static
 * runtime can, and so is not recorded from its start. */
#include "stand_in_cuda.h"

#include <dlfcn.h>

int main(void)
{
    struct device_task task = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "alone", .length_ns = 1000};
    stand_in_call("cudaMalloc");
    stand_in_launch("cudaLaunchKernel", "cuLaunchKernel", &task, 1);
    stand_in_wait("cudaDeviceSynchronize");
    return !dlopen(NULL, RTLD_LAZY);
}
