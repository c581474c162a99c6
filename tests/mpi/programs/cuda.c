/* Scenarios for the stand-ins of CUDA. With a second argument `early`, CUDA starts before MPI. */
#include "scenario.h"
#include "stand_in_cuda.h"

#define KERNEL(symbol, on_stream, length_us)                                                       \
    {                                                                                              \
        CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, symbol, .length_ns = UINT64_C(1000) * (length_us),  \
                                                       .stream = (on_stream)                       \
    }

__attribute__((noinline)) static void launch_kernel(struct device_task task)
{
    stand_in_launch("cudaLaunchKernel_ptsz", "cuLaunchKernel_ptsz", &task, 1);
    show("launched", 1);
}

static void copy(CUpti_ActivityKind kind, uint8_t copy_kind, uint64_t bytes, uint32_t device)
{
    struct device_task task = {kind, NULL, copy_kind, bytes, 100000, device, 7};
    stand_in_launch(kind == CUPTI_ACTIVITY_KIND_MEMSET ? "cudaMemsetAsync" : "cudaMemcpyAsync",
                    "cuMemcpyAsync_v2", &task, 1);
}

static void everything(void)
{
    struct device_task graph[] = {KERNEL("first_node", 9, 300), KERNEL("second_node", 9, 400)};
    stand_in_call("cudaGetDeviceCount");
    stand_in_call("cudaMalloc");
    stand_in_call("cudaGetLastError");
    copy(CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, 1000, 0);
    launch_kernel((struct device_task)KERNEL("_ZN6solver5relaxIdEEvPT_i", 7, 30000));
    launch_kernel((struct device_task)KERNEL("halo", 8, 20000));
    stand_in_call("cudaStreamQuery");
    stand_in_launch("cudaGraphLaunch", "cuGraphLaunch", graph, 2);
    copy(CUPTI_ACTIVITY_KIND_MEMSET, 0, 2000, 0);
    copy(CUPTI_ACTIVITY_KIND_MEMCPY2, 0, 3000, 1);
    copy(CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, 4000, 0);
    stand_in_wait("cudaDeviceSynchronize");
    stand_in_call("cudaFree");
    MPI_Barrier(WORLD);
}

/* More than fit in a buffer. It then waits to be killed. */
static void many(void)
{
    struct device_task task = KERNEL("small", 7, 1);
    stand_in_call("cudaMalloc");
    for (int i = 0; i < 3000; i++)
        stand_in_launch("cudaLaunchKernel", "cuLaunchKernel", &task, 1);
    show("process", getpid());
    for (;;)
        pause();
}

static void unfinished(void)
{
    stand_in_call("cudaMalloc");
    launch_kernel((struct device_task)KERNEL("short", 7, 10));
    stand_in_wait("cudaStreamSynchronize");
    launch_kernel((struct device_task)KERNEL("endless", 7, 1000000000));
}

/* Each kernel is launched as soon as the one before has ended, until the process is killed. */
static void busy(void)
{
    struct device_task task = KERNEL("step", 7, 200000);
    stand_in_call("cudaMalloc");
    show("process", getpid());
    for (;;) {
        stand_in_launch("cudaLaunchKernel", "cuLaunchKernel", &task, 1);
        stand_in_wait("cudaDeviceSynchronize");
    }
}

static void aborted(void)
{
    unfinished();
    MPI_Abort(WORLD, 3);
}

static void reset(void)
{
    const char *functions[] = {"cudaDeviceReset", "cuCtxDestroy_v2", "cuDevicePrimaryCtxReset_v2"};
    stand_in_call("cudaMalloc");
    for (int i = 0; i < 3; i++) {
        launch_kernel((struct device_task)KERNEL("short", 7, 10));
        stand_in_wait("cudaStreamQuery"); /* polls, which cause no flush */
        stand_in_reset(functions[i]);
    }
}

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[2], "early") == 0) {
        stand_in_call("cudaSetDevice");
        copy(CUPTI_ACTIVITY_KIND_MEMSET, 0, 1, 0);
        stand_in_wait("cudaDeviceSynchronize");
    }
    return run_scenario(argc, argv, MPI_THREAD_SINGLE,
                        (const struct scenario[]){SCENARIO(everything),
                                                  SCENARIO(many),
                                                  SCENARIO(unfinished),
                                                  SCENARIO(busy),
                                                  SCENARIO(aborted),
                                                  SCENARIO(reset),
                                                  {0}});
}
