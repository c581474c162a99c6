/* Scenarios with OpenCL. With -DWITH_DLOPEN it takes each function from a handle of libOpenCL. */
#include "scenario.h"

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#ifdef WITH_DLOPEN
#define CL(name) ((__typeof__(cl##name) *)dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "cl" #name))
#else
#define CL(name) cl##name
#endif

enum { BYTES = 4096, LONG_ROUNDS = 500000 };

static cl_device_id device;
static cl_context context;
static cl_program program;
static cl_mem buffer, other_buffer;
static char data[BYTES];

static void set_up(void)
{
    const char *source = "kernel void relax(global float *result, int rounds) {"
                         "    float x = 0;"
                         "    for (int i = 0; i < rounds; i++) x = x * 0.999f + 1;"
                         "    *result = x;"
                         "}";
    cl_platform_id platform;
    CL(GetPlatformIDs)(1, &platform, NULL);
    CL(GetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = CL(CreateContext)(NULL, 1, &device, NULL, NULL, NULL);
    program = CL(CreateProgramWithSource)(context, 1, &source, NULL, NULL);
    if (CL(BuildProgram)(program, 1, &device, "", NULL, NULL) != CL_SUCCESS)
        MPI_Abort(WORLD, 98);
    buffer = CL(CreateBuffer)(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
    other_buffer = CL(CreateBuffer)(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
}

static cl_command_queue new_queue(cl_command_queue_properties flags)
{
    return CL(CreateCommandQueue)(context, device, flags, NULL);
}

__attribute__((noinline)) static void launch(cl_command_queue queue, int rounds, cl_event after,
                                             cl_event *event)
{
    const size_t one = 1;
    cl_kernel kernel = CL(CreateKernel)(program, "relax", NULL);
    CL(SetKernelArg)(kernel, 0, sizeof(cl_mem), (void *)&buffer);
    CL(SetKernelArg)(kernel, 1, sizeof rounds, &rounds);
    CL(EnqueueNDRangeKernel)
    (queue, kernel, 1, NULL, &one, &one, after != NULL, after ? &after : NULL, event);
    CL(ReleaseKernel)(kernel);
}

static long time_of(cl_event event, cl_profiling_info which)
{
    cl_ulong time_ns = 0;
    cl_int status = CL(GetEventProfilingInfo)(event, which, sizeof time_ns, &time_ns, NULL);
    return status == CL_SUCCESS ? (long)time_ns : status;
}

/* It prints the start and the end of each command. */
static void commands(void)
{
    enum { COMMANDS = 9 };
    const size_t origin[3] = {0}, region[3] = {8, 4, 2};
    cl_event events[COMMANDS], *event = events;
    set_up();
    cl_command_queue queue = new_queue(CL_QUEUE_PROFILING_ENABLE);
    CL(EnqueueWriteBuffer)(queue, buffer, CL_FALSE, 0, 1024, data, 0, NULL, event++);
    launch(queue, LONG_ROUNDS, NULL, event++);
    launch(queue, 4 * LONG_ROUNDS, NULL, event++);
    CL(EnqueueFillBuffer)(queue, other_buffer, data, 4, 0, 512, 0, NULL, event++);
    CL(EnqueueCopyBuffer)(queue, buffer, other_buffer, 0, 0, 256, 0, NULL, event++);
    CL(Finish)(queue);
    CL(EnqueueReadBuffer)(queue, buffer, CL_TRUE, 0, 128, data, 0, NULL, event++);
    CL(EnqueueReadBufferRect)
    (queue, buffer, CL_TRUE, origin, origin, region, 0, 0, 0, 0, data, 0, NULL, event++);
    void *mapped =
        CL(EnqueueMapBuffer)(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, 32, 0, NULL, event++, NULL);
    CL(EnqueueUnmapMemObject)(queue, buffer, mapped, 0, NULL, event);
    CL(WaitForEvents)(1, event);
    for (int i = 0; i < COMMANDS; i++)
        printf("%ld %ld\n", time_of(events[i], CL_PROFILING_COMMAND_START),
               time_of(events[i], CL_PROFILING_COMMAND_END));
}

static void show_queue(cl_command_queue queue)
{
    cl_queue_properties list[8] = {0};
    cl_command_queue_properties flags = 0;
    size_t size = 0;
    CL(GetCommandQueueInfo)(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL);
    cl_int status =
        CL(GetCommandQueueInfo)(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size);
    printf("flags %lu; list %d, %zu bytes: %lu %lu %lu; in one byte %d\n", flags, status, size,
           list[0], list[1], list[2],
           CL(GetCommandQueueInfo)(queue, CL_QUEUE_PROPERTIES_ARRAY, 1, list, NULL));
}

/* All that a program can ask, and that profiling or a held event would change. */
static void queries(void)
{
    const cl_queue_properties empty[] = {0},
                              unordered[] = {CL_QUEUE_PROPERTIES,
                                             CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0},
                              wrong[] = {12345, 1, 0};
    cl_int status;
    cl_uint count;
    set_up();
    cl_command_queue queues[] = {
        new_queue(0), CL(CreateCommandQueueWithProperties)(context, device, NULL, NULL),
        CL(CreateCommandQueueWithProperties)(context, device, empty, NULL),
        CL(CreateCommandQueueWithProperties)(context, device, unordered, NULL)};
    for (size_t i = 0; i < 4; i++) {
        cl_event gate = CL(CreateUserEvent)(context, NULL), event;
        show_queue(queues[i]);
        launch(queues[i], 1, gate, &event);
        CL(GetEventInfo)(event, CL_EVENT_REFERENCE_COUNT, sizeof count, &count, NULL);
        show("references to a waiting event", count);
        CL(SetUserEventStatus)(gate, CL_COMPLETE);
        CL(Finish)(queues[i]);
        show("its time", time_of(event, CL_PROFILING_COMMAND_START));
        CL(ReleaseEvent)(event);
        for (int more = 0; more < 19; more++)
            launch(queues[i], 1, NULL, NULL);
        CL(Finish)(queues[i]);
        /* The runtime may still hold the last few events, and each of those holds the queue. */
        CL(GetCommandQueueInfo)(queues[i], CL_QUEUE_REFERENCE_COUNT, sizeof count, &count, NULL);
        show("the queue is free of its commands", count < 10);
    }
    CL(CreateCommandQueueWithProperties)(context, device, wrong, &status);
    show("a wrong property", status);
    CL(CreateCommandQueue)(context, device, 1 << 20, &status);
    show("a wrong flag", status);
    show("too long a read",
         CL(EnqueueReadBuffer)(queues[0], buffer, CL_TRUE, 0, BYTES + 1, data, 0, NULL, NULL));
    CL(EnqueueMapBuffer)(queues[0], buffer, CL_TRUE, CL_MAP_READ, BYTES, 1, 0, NULL, NULL, &status);
    show("a wrong mapping", status);
    show("the time of no event", time_of(NULL, CL_PROFILING_COMMAND_START));
}

static void *use_own_queue(void *unused)
{
    cl_command_queue queue = new_queue(0);
    for (int i = 0; i < 700; i++)
        launch(queue, 1, NULL, NULL);
    CL(Finish)(queue);
    CL(ReleaseCommandQueue)(queue);
    return unused;
}

static void threads(void)
{
    pthread_t others[2];
    set_up();
    for (int i = 0; i < 2; i++)
        pthread_create(&others[i], NULL, use_own_queue, NULL);
    use_own_queue(NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(others[i], NULL);
}

static void CL_CALLBACK fill_and_open(cl_event event, cl_int status, void *given)
{
    void **queue_and_gate = given;
    (void)event, (void)status;
    CL(EnqueueFillBuffer)(queue_and_gate[0], other_buffer, data, 4, 0, 64, 0, NULL, NULL);
    CL(SetUserEventStatus)(queue_and_gate[1], CL_COMPLETE);
}

/* The first kernel waits for a callback of the second, which a thread of the runtime runs. */
static void out_of_order(void)
{
    set_up();
    cl_command_queue queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
                     plain = new_queue(0);
    cl_event first_gate = CL(CreateUserEvent)(context, NULL),
             second_gate = CL(CreateUserEvent)(context, NULL), second;
    void *queue_and_gate[] = {plain, first_gate};
    launch(queue, LONG_ROUNDS, first_gate, NULL);
    launch(queue, LONG_ROUNDS, second_gate, &second);
    CL(SetEventCallback)(second, CL_COMPLETE, fill_and_open, (void *)queue_and_gate);
    CL(SetUserEventStatus)(second_gate, CL_COMPLETE);
    CL(Finish)(queue);
    CL(Finish)(plain);
}

/* Only the reads of 1 and 3 bytes are made while recording is on, and a child exits in between. */
static void switched(void)
{
    set_up();
    cl_command_queue queue = new_queue(0);
    for (size_t bytes = 1; bytes <= 3; bytes++) {
        MPI_Pcontrol(bytes != 2);
        CL(EnqueueReadBuffer)(queue, buffer, CL_TRUE, 0, bytes, data, 0, NULL, NULL);
        pid_t child = bytes == 1 ? fork() : 1;
        if (!child)
            exit(0);
        if (bytes == 1)
            waitpid(child, NULL, 0);
    }
}

static void many_queues(void)
{
    set_up();
    for (int i = 0; i < 140; i++) {
        cl_command_queue queue = new_queue(0);
        CL(EnqueueReadBuffer)(queue, buffer, CL_TRUE, 0, 1, data, 0, NULL, NULL);
        CL(ReleaseCommandQueue)(queue);
    }
}

/* It makes that many small copies. With a second argument it then waits to be killed. */
static void copies(void)
{
    set_up();
    cl_command_queue queue = new_queue(0);
    for (long i = strtol(words[2], NULL, 10); i > 0; i--)
        CL(EnqueueCopyBuffer)(queue, buffer, other_buffer, 0, 0, 8, 0, NULL, NULL);
    CL(Flush)(queue);
    show("process", words[3] ? getpid() : 0);
    while (words[3])
        pause();
    CL(Finish)(queue);
}

static cl_command_queue early_queue;
static cl_event early_gate;

/* Before MPI_Init: one kernel finishes, and three have to wait. */
static void launch_early(void)
{
    set_up();
    early_queue = new_queue(0);
    early_gate = CL(CreateUserEvent)(context, NULL);
    launch(early_queue, 1, NULL, NULL);
    CL(Finish)(early_queue);
    for (int i = 0; i < 3; i++)
        launch(early_queue, LONG_ROUNDS, early_gate, NULL);
}

/* It also makes a map that copies nothing, and leaves ten kernels that never start. */
static void early(void)
{
    MPI_Barrier(WORLD);
    CL(SetUserEventStatus)(early_gate, CL_COMPLETE);
    CL(Finish)(early_queue);
    CL(EnqueueMapBuffer)
    (early_queue, buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, BYTES, 0, NULL, NULL, NULL);
    cl_event closed = CL(CreateUserEvent)(context, NULL);
    for (int i = 0; i < 10; i++)
        launch(early_queue, 1, closed, NULL);
}

static cl_command_queue finish_five(void)
{
    set_up();
    cl_command_queue queue = new_queue(0);
    for (int i = 0; i < 5; i++)
        launch(queue, 1, NULL, NULL);
    CL(Finish)(queue);
    return queue;
}

static void aborted(void)
{
    finish_five();
    MPI_Abort(WORLD, 3);
}

static void leave(int signal)
{
    (void)signal;
    exit(3); /* NOLINT(bugprone-signal-handler, cert-sig30-c): programs do. */
}

/* PoCL calls it within clBuildProgram. */
static void CL_CALLBACK interrupt_build(cl_program built, void *unused)
{
    (void)built, (void)unused;
    raise(SIGUSR1);
}

static void interrupted(void)
{
    const char *source = "kernel void nothing(void) {}";
    set_up();
    cl_program other = CL(CreateProgramWithSource)(context, 1, &source, NULL, NULL);
    finish_five();
    signal(SIGUSR1, leave);
    CL(BuildProgram)(other, 1, &device, "", interrupt_build, NULL);
}

static void use_cpu(void)
{
    struct timespec used = {0};
    while (used.tv_nsec < 300000000 && !used.tv_sec)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
}

static void CL_CALLBACK use_cpu_natively(void *unused)
{
    (void)unused;
    use_cpu();
}

/* A thread of the runtime works. With a second argument, so does one of OpenMP. */
static void with_openmp(void)
{
    set_up();
    cl_command_queue queue = new_queue(0);
    CL(EnqueueNativeKernel)(queue, use_cpu_natively, data, 1, 0, NULL, NULL, 0, NULL, NULL);
    CL(Finish)(queue);
#ifdef _OPENMP
    pthread_t first = pthread_self();
#pragma omp parallel num_threads(2) if (words[2])
    if (!pthread_equal(pthread_self(), first))
        use_cpu();
#endif
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "early") == 0)
        launch_early();
    return run_scenario(argc, argv, MPI_THREAD_FUNNELED,
                        (const struct scenario[]){SCENARIO(commands),
                                                  SCENARIO(queries),
                                                  SCENARIO(threads),
                                                  SCENARIO(out_of_order),
                                                  SCENARIO(switched),
                                                  SCENARIO(many_queues),
                                                  SCENARIO(copies),
                                                  SCENARIO(early),
                                                  SCENARIO(aborted),
                                                  SCENARIO(interrupted),
                                                  SCENARIO(with_openmp),
                                                  {0}});
}
