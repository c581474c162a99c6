/* The calls that enqueue kernels, copies and fills, and those that wait for them. */
#include "tracer/devices/back_ends/opencl.h"

struct enqueueing {
    struct command command; /* its queue is NULL if it is not recorded */
    cl_event *given_event;
};

/* The kind of a command that turns out to move nothing. */
#define NO_WORK WORK_KINDS

static uint64_t now(bool is_early)
{
    return is_early ? opencl_early_ns() : host->ticks();
}

/* Gives the place for the event, which we need even if the application does not. */
static cl_event *prepare(struct enqueueing *enqueueing, const struct opencl_call *call,
                         cl_command_queue handle, cl_event *event)
{
    bool is_early = host->is_ahead(); /* such work may still run when the recording begins */
    struct opencl_queue *queue =
        is_early || host->is_recording() ? opencl_find_queue(handle) : NULL;
    *enqueueing = (struct enqueueing){.given_event = event};
    if (!queue || !queue->device)
        return event;
    enqueueing->command = (struct command){.work = {call->launch, .stream = queue->stream},
                                           .queue = queue,
                                           .device = queue->device,
                                           .is_in_order = queue->is_in_order,
                                           .before_ticks = now(is_early),
                                           .is_early = is_early};
    return event ? event : &enqueueing->command.event;
}

/* Whether the command is to be watched. */
static bool is_enqueued(struct enqueueing *enqueueing, cl_int result)
{
    struct command *command = &enqueueing->command;
    if (!command->queue || result != CL_SUCCESS)
        return false;
    command->after_ticks = now(command->is_early);
    if (enqueueing->given_event && next.clRetainEvent(*enqueueing->given_event) == CL_SUCCESS)
        command->event = *enqueueing->given_event;
    return command->event != NULL;
}

static void watch(struct enqueueing *enqueueing, enum work_kind kind, uint32_t name, size_t bytes)
{
    struct finished_work *work = &enqueueing->command.work;
    work->kind = kind;
    work->name = name;
    work->bytes = bytes;
    if (kind == NO_WORK)
        next.clReleaseEvent(enqueueing->command.event);
    else
        opencl_watch(&enqueueing->command);
}

/* Collecting within a wait makes sure that the work which it saw ends no later than it does. */
static cl_int after_wait(const struct opencl_call *call, cl_int result)
{
    if (call->is_outermost)
        opencl_collect(COLLECT_SOON);
    return result;
}

static uint32_t name_of_kernel(cl_kernel kernel)
{
    char usual[256], *name = usual;
    size_t size = 0;
    if (next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size) == CL_SUCCESS &&
        size > sizeof usual)
        name = malloc(size);
    bool is_known =
        name && size > 1 &&
        next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, name, NULL) == CL_SUCCESS;
    uint32_t id = host->add_name(is_known ? name : WORK_UNNAMED_KERNEL);
    if (name != usual)
        free(name);
    return id;
}

static size_t volume(const size_t *region)
{
    return region[0] * region[1] * region[2];
}

static size_t image_bytes(cl_mem image, const size_t *region)
{
    size_t element_bytes = 0;
    next.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof element_bytes, &element_bytes, NULL);
    return element_bytes * volume(region);
}

static size_t total_bytes(const cl_mem *objects, cl_uint count)
{
    size_t sum = 0;
    for (cl_uint i = 0; i < count; i++) {
        size_t bytes = 0;
        next.clGetMemObjectInfo(objects[i], CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
        sum += bytes;
    }
    return sum;
}

/* The kind and the name of a command's work. */
#define KERNEL(kernel) WORK_KERNEL, name_of_kernel(kernel)
#define NATIVE WORK_KERNEL, host->add_name(WORK_UNNAMED_KERNEL)
#define COPY(name) WORK_COPY, host->add_name(name)
#define TO_HOST COPY(WORK_COPY_TO_HOST)
#define TO_DEVICE COPY(WORK_COPY_TO_DEVICE)
#define ON_DEVICE COPY(WORK_COPY_ON_DEVICE)
#define MIGRATION(flags)                                                                           \
    COPY((flags)&CL_MIGRATE_MEM_OBJECT_HOST ? WORK_COPY_TO_HOST : WORK_COPY_TO_DEVICE)
#define MAP(flags)                                                                                 \
    ((flags)&CL_MAP_WRITE_INVALIDATE_REGION ? NO_WORK : WORK_COPY),                                \
        host->add_name(WORK_COPY_TO_HOST)
#define FILL WORK_MEMSET, host->add_name(WORK_UNNAMED_MEMSET)

typedef const size_t *sizes;
typedef void CL_CALLBACK native_kernel(void *);

/* A row has the function, its work, its bytes, whether it waits, and its parameters and arguments
 * between the queue and the list of events. */
/* clang-format off */
#define COMMANDS(ROW)                                                                              \
    ROW(clEnqueueNDRangeKernel, KERNEL(a), 0, false,                                               \
        (cl_kernel a, cl_uint b, sizes c, sizes d, sizes e), (a, b, c, d, e))                      \
    ROW(clEnqueueTask, KERNEL(a), 0, false, (cl_kernel a), (a))                                    \
    ROW(clEnqueueNativeKernel, NATIVE, 0, false,                                                   \
        (native_kernel *a, void *b, size_t c, cl_uint d, const cl_mem *e, const void **f),         \
        (a, b, c, d, e, f))                                                                        \
    ROW(clEnqueueReadBuffer, TO_HOST, d, b,                                                        \
        (cl_mem a, cl_bool b, size_t c, size_t d, void *e), (a, b, c, d, e))                       \
    ROW(clEnqueueWriteBuffer, TO_DEVICE, d, b,                                                     \
        (cl_mem a, cl_bool b, size_t c, size_t d, const void *e), (a, b, c, d, e))                 \
    ROW(clEnqueueCopyBuffer, ON_DEVICE, e, false,                                                  \
        (cl_mem a, cl_mem b, size_t c, size_t d, size_t e), (a, b, c, d, e))                       \
    ROW(clEnqueueFillBuffer, FILL, e, false,                                                       \
        (cl_mem a, const void *b, size_t c, size_t d, size_t e), (a, b, c, d, e))                  \
    ROW(clEnqueueReadBufferRect, TO_HOST, volume(e), b,                                            \
        (cl_mem a, cl_bool b, sizes c, sizes d, sizes e, size_t f, size_t g, size_t h, size_t i,   \
         void *j), (a, b, c, d, e, f, g, h, i, j))                                                 \
    ROW(clEnqueueWriteBufferRect, TO_DEVICE, volume(e), b,                                         \
        (cl_mem a, cl_bool b, sizes c, sizes d, sizes e, size_t f, size_t g, size_t h, size_t i,   \
         const void *j), (a, b, c, d, e, f, g, h, i, j))                                           \
    ROW(clEnqueueCopyBufferRect, ON_DEVICE, volume(e), false,                                      \
        (cl_mem a, cl_mem b, sizes c, sizes d, sizes e, size_t f, size_t g, size_t h, size_t i),   \
        (a, b, c, d, e, f, g, h, i))                                                               \
    ROW(clEnqueueReadImage, TO_HOST, image_bytes(a, d), b,                                         \
        (cl_mem a, cl_bool b, sizes c, sizes d, size_t e, size_t f, void *g),                      \
        (a, b, c, d, e, f, g))                                                                     \
    ROW(clEnqueueWriteImage, TO_DEVICE, image_bytes(a, d), b,                                      \
        (cl_mem a, cl_bool b, sizes c, sizes d, size_t e, size_t f, const void *g),                \
        (a, b, c, d, e, f, g))                                                                     \
    ROW(clEnqueueCopyImage, ON_DEVICE, image_bytes(a, e), false,                                   \
        (cl_mem a, cl_mem b, sizes c, sizes d, sizes e), (a, b, c, d, e))                          \
    ROW(clEnqueueCopyImageToBuffer, ON_DEVICE, image_bytes(a, d), false,                           \
        (cl_mem a, cl_mem b, sizes c, sizes d, size_t e), (a, b, c, d, e))                         \
    ROW(clEnqueueCopyBufferToImage, ON_DEVICE, image_bytes(b, e), false,                           \
        (cl_mem a, cl_mem b, size_t c, sizes d, sizes e), (a, b, c, d, e))                         \
    ROW(clEnqueueFillImage, FILL, image_bytes(a, d), false,                                        \
        (cl_mem a, const void *b, sizes c, sizes d), (a, b, c, d))                                 \
    ROW(clEnqueueUnmapMemObject, TO_DEVICE, 0, false, (cl_mem a, void *b), (a, b))                 \
    ROW(clEnqueueMigrateMemObjects, MIGRATION(c), total_bytes(b, a), false,                        \
        (cl_uint a, const cl_mem *b, cl_mem_migration_flags c), (a, b, c))                         \
    ROW(clEnqueueSVMMemcpy, COPY(WORK_UNNAMED_COPY), d, a,                                         \
        (cl_bool a, void *b, const void *c, size_t d), (a, b, c, d))                               \
    ROW(clEnqueueSVMMemFill, FILL, d, false,                                                       \
        (void *a, const void *b, size_t c, size_t d), (a, b, c, d))                                \
    ROW(clEnqueueSVMMap, MAP(b), d, a,                                                             \
        (cl_bool a, cl_map_flags b, void *c, size_t d), (a, b, c, d))                              \
    ROW(clEnqueueSVMUnmap, TO_DEVICE, 0, false, (void *a), (a))                                    \
    ROW(clEnqueueSVMMigrateMem, MIGRATION(d), 0, false,                                            \
        (cl_uint a, const void **b, sizes c, cl_mem_migration_flags d), (a, b, c, d))

/* These return the memory, and have a last parameter for the error. */
#define MAPPINGS(ROW)                                                                              \
    ROW(clEnqueueMapBuffer, MAP(c), e, b,                                                          \
        (cl_mem a, cl_bool b, cl_map_flags c, size_t d, size_t e), (a, b, c, d, e))                \
    ROW(clEnqueueMapImage, MAP(c), image_bytes(a, e), b,                                           \
        (cl_mem a, cl_bool b, cl_map_flags c, sizes d, sizes e, size_t *f, size_t *g),             \
        (a, b, c, d, e, f, g))
/* clang-format on */

#define LIST(...) __VA_ARGS__
#define EVENTS cl_uint wait_count, const cl_event *wait_list, cl_event *event

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own. */
#define DEFINE_COMMAND(name, work, bytes, waits, parameters, arguments)                            \
    static cl_int CL_API_CALL watched_##name(cl_command_queue queue, LIST parameters, EVENTS)      \
    {                                                                                              \
        OPENCL_CALL(name, true);                                                                   \
        struct enqueueing enqueueing;                                                              \
        event = prepare(&enqueueing, &call, queue, event);                                         \
        cl_int result = next.name(queue, LIST arguments, wait_count, wait_list, event);            \
        if (is_enqueued(&enqueueing, result))                                                      \
            watch(&enqueueing, work, bytes);                                                       \
        return (waits) ? after_wait(&call, result) : result;                                       \
    }

#define DEFINE_MAPPING(name, work, bytes, waits, parameters, arguments)                            \
    static void *CL_API_CALL watched_##name(cl_command_queue queue, LIST parameters, EVENTS,       \
                                            cl_int *error)                                         \
    {                                                                                              \
        OPENCL_CALL(name, true);                                                                   \
        struct enqueueing enqueueing;                                                              \
        cl_int result = CL_SUCCESS;                                                                \
        event = prepare(&enqueueing, &call, queue, event);                                         \
        void *memory = next.name(queue, LIST arguments, wait_count, wait_list, event, &result);    \
        if (is_enqueued(&enqueueing, result))                                                      \
            watch(&enqueueing, work, bytes);                                                       \
        if (waits)                                                                                 \
            after_wait(&call, result);                                                             \
        if (error)                                                                                 \
            *error = result;                                                                       \
        return memory;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define HOOK(name, ...) table->name = watched_##name;

COMMANDS(DEFINE_COMMAND)
MAPPINGS(DEFINE_MAPPING)

static cl_int CL_API_CALL finish(cl_command_queue queue)
{
    OPENCL_CALL(clFinish, true);
    return after_wait(&call, next.clFinish(queue));
}

static cl_int CL_API_CALL wait_for_events(cl_uint count, const cl_event *events)
{
    OPENCL_CALL(clWaitForEvents, true);
    return after_wait(&call, next.clWaitForEvents(count, events));
}

void opencl_hook_commands(cl_icd_dispatch *table)
{
    COMMANDS(HOOK)
    MAPPINGS(HOOK)
    table->clFinish = finish;
    table->clWaitForEvents = wait_for_events;
}
