/* What the examples with OpenCL share: a kernel of a known length, and the program's own measure of
 * its devices. Each rank takes the first device that it sees, so give each a device of its own, or
 * run them on the processor with PoCL. */
#ifndef EXAMPLES_OFFLOAD_H
#define EXAMPLES_OFFLOAD_H

#include "work.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

struct offload {
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_kernel kernel;
    cl_mem result;
    double rounds_per_s;     /* of the kernel's loop */
    double kernel_s, copy_s; /* by the events, since MPI_Init */
    double begin_s;
};

static inline void check(cl_int status, const char *what)
{
    if (status == CL_SUCCESS)
        return;
    fprintf(stderr, "OpenCL cannot %s (error %d)\n", what, status);
    exit(1);
}

static inline double date_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* It releases the event. */
static inline double length_s(cl_event event)
{
    cl_ulong start_ns = 0, end_ns = 0;
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start_ns, &start_ns, NULL);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end_ns, &end_ns, NULL);
    clReleaseEvent(event);
    return 1e-9 * (double)(end_ns - start_ns);
}

/* Runs the kernel for about that long, and waits for its result. */
static inline float offload_run(struct offload *device, double seconds)
{
    cl_long rounds = (cl_long)(seconds * device->rounds_per_s);
    cl_event kernel, copy;
    const size_t one = 1;
    float result;
    clSetKernelArg(device->kernel, 1, sizeof rounds, &rounds);
    check(clEnqueueNDRangeKernel(device->queue, device->kernel, 1, NULL, &one, &one, 0, NULL,
                                 &kernel),
          "launch");
    check(clEnqueueReadBuffer(device->queue, device->result, CL_TRUE, 0, sizeof result, &result, 0,
                              NULL, &copy),
          "read the result");
    device->kernel_s += length_s(kernel);
    device->copy_s += length_s(copy);
    return result;
}

static inline void build_kernel(struct offload *device)
{
    const char *source = "kernel void relax(global float *result, long rounds) {"
                         "    float x = 0;"
                         "    for (long i = 0; i < rounds; i++) x = x * 0.999f + 1;"
                         "    *result = x;"
                         "}";
    cl_platform_id platform;
    cl_device_id id;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL), "find a device");
    device->context = clCreateContext(NULL, 1, &id, NULL, NULL, &status);
    device->queue = clCreateCommandQueue(device->context, id, CL_QUEUE_PROFILING_ENABLE, &status);
    check(status, "create a queue");
    device->program = clCreateProgramWithSource(device->context, 1, &source, NULL, &status);
    check(clBuildProgram(device->program, 1, &id, "", NULL, NULL), "build the kernel");
    device->kernel = clCreateKernel(device->program, "relax", &status);
    device->result =
        clCreateBuffer(device->context, CL_MEM_WRITE_ONLY, sizeof(float), NULL, &status);
    check(clSetKernelArg(device->kernel, 0, sizeof(cl_mem), (void *)&device->result), "set up");
}

/* It starts MPI too. The kernel is built and timed before that, so that the analysis of the run
 * does not include it. */
static inline struct offload offload_start(int *argc, char ***argv)
{
    const double trial_rounds = 200000;
    struct offload device = {.rounds_per_s = trial_rounds};
    double fastest = 0;
    build_kernel(&device);
    for (int trial = 0; trial < 10; trial++) {
        offload_run(&device, 1);
        fastest =
            trial_rounds / device.kernel_s > fastest ? trial_rounds / device.kernel_s : fastest;
        device.kernel_s = device.copy_s = 0;
    }
    MPI_Init(argc, argv);
    device.begin_s = date_s();
    MPI_Allreduce(&fastest, &device.rounds_per_s, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return device;
}

/* Prints the factors as the program has measured them, and ends MPI. */
static inline int offload_finish(const struct offload *device)
{
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double own[] = {device->kernel_s, device->kernel_s + device->copy_s, device->begin_s}, most[3],
           sum_s;
    MPI_Allreduce(own, most, 3, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    MPI_Allreduce(own, &sum_s, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("device load balance %.3f\ndevice orchestration efficiency %.3f\n",
               sum_s / ranks / most[0], most[1] / (date_s() - most[2]));
    MPI_Finalize();
    clReleaseMemObject(device->result);
    clReleaseKernel(device->kernel);
    clReleaseProgram(device->program);
    clReleaseCommandQueue(device->queue);
    clReleaseContext(device->context);
    return 0;
}

#endif
