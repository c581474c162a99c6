/* Creates queues with profiling, and answers the queries that would give that away. */
#include "common/text.h"
#include "tracer/devices/back_ends/opencl.h"

#include <string.h>

/* Never call the runtime under it: the runtime's threads call us, from the program's callbacks. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map queues; /* by handle. An entry is replaced when its handle is used again */
static struct opencl_device *newest_device;
static unsigned device_total;

struct opencl_queue *opencl_find_queue(cl_command_queue handle)
{
    pthread_mutex_lock(&lock);
    struct opencl_queue *queue = (struct opencl_queue *)map_get(&queues, (uintptr_t)handle, 0);
    pthread_mutex_unlock(&lock);
    return queue;
}

#define ASK_DEVICE(handle, name, value)                                                            \
    (next.clGetDeviceInfo(handle, name, sizeof(value), &(value), NULL) == CL_SUCCESS)

/* A CPU gets none, as each rank's runtime has its own threads. */
static void find_address(struct opencl_device *device)
{
    cl_device_type type = 0;
    cl_device_pci_bus_info_khr pci;
    cl_uchar uuid[CL_UUID_SIZE_KHR];
    if (ASK_DEVICE(device->handle, CL_DEVICE_TYPE, type) && type & CL_DEVICE_TYPE_CPU)
        host->note_cpu_device();
    else if (ASK_DEVICE(device->handle, CL_DEVICE_PCI_BUS_INFO_KHR, pci))
        TEXT_PRINT(device->address, "%04x:%02x:%02x.%x", pci.pci_domain, pci.pci_bus,
                   pci.pci_device, pci.pci_function);
    else if (ASK_DEVICE(device->handle, CL_DEVICE_UUID_KHR, uuid))
        for (size_t i = 0; i < sizeof uuid; i++)
            text_print(device->address + 2 * i, 3, "%02x", uuid[i]);
}

static struct opencl_device describe(cl_device_id handle)
{
    struct opencl_device device = {handle};
    char model[1024];
    if (ASK_DEVICE(handle, CL_DEVICE_NAME, model))
        TEXT_PRINT(device.model, "%s", model);
    find_address(&device);
    return device;
}

static struct opencl_device *find_device(const struct opencl_device *described)
{
    struct opencl_device *device = newest_device;
    while (device && device->handle != described->handle)
        device = device->older;
    if (device || !(device = malloc(sizeof *device)))
        return device;
    *device = *described;
    TEXT_PRINT(device->name, "OpenCL %u", device_total++);
    device->older = newest_device;
    return newest_device = device;
}

static void collect(bool is_last)
{
    opencl_collect(is_last ? COLLECT_LAST : COLLECT_ALL);
}

static void start_collecting(void)
{
    host->add_collector(collect);
}

struct creation {
    cl_context context;
    cl_device_id device;
    cl_command_queue_properties flags;
    const cl_queue_properties *list; /* as the application gave it */
    size_t length;                   /* with its final zero */
    cl_int *error;
    cl_command_queue (*create)(const struct creation *creation, bool adds_profiling);
};

/* False if memory runs out. */
static bool remember(cl_command_queue handle, const struct creation *creation,
                     const struct opencl_device *described, bool hides_profiling)
{
    char name[32];
    struct opencl_device *device = find_device(described);
    struct opencl_queue *known = (struct opencl_queue *)map_get(&queues, (uintptr_t)handle, 0),
                        *queue = known ? known : calloc(1, sizeof *queue);
    if (!queue || (!known && !map_put(&queues, (uintptr_t)handle, 0, (uintptr_t)queue))) {
        free(queue);
        return false;
    }
    queue->device = NULL;
    queue->hides_profiling = false;
    queue->given_properties.count = 0;
    if (!device || !ARRAY_EXTEND(&queue->given_properties, creation->length))
        return false;
    for (size_t i = 0; i < creation->length; i++)
        queue->given_properties.items[i] = creation->list[i];
    TEXT_PRINT(name, "queue %u", device->queue_count++);
    queue->device = device;
    queue->stream = host->add_stream(
        &(struct stream_description){name, device->name, device->model, device->address});
    queue->is_in_order = !(creation->flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    queue->hides_profiling = hides_profiling;
    return true;
}

static bool adopt(cl_command_queue handle, const struct creation *creation, bool hides_profiling)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct opencl_device described = describe(creation->device);
    pthread_once(&once, start_collecting);
    pthread_mutex_lock(&lock);
    bool is_adopted = remember(handle, creation, &described, hides_profiling);
    pthread_mutex_unlock(&lock);
    return is_adopted;
}

/* If anything fails, the application gets what it asked for, or the error for that. */
static cl_command_queue create_queue(const struct creation *creation, bool wants_work)
{
    if (wants_work && !(creation->flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE))) {
        cl_command_queue profiled = creation->create(creation, true);
        if (profiled && adopt(profiled, creation, true))
            return profiled;
        if (profiled)
            next.clReleaseCommandQueue(profiled);
    }
    cl_command_queue plain = creation->create(creation, false);
    if (plain && wants_work)
        adopt(plain, creation, false);
    else if (plain)
        describe(creation->device); /* which tells the recorder if it is a CPU */
    return plain;
}

static cl_command_queue create_from_flags(const struct creation *creation, bool adds_profiling)
{
    return next.clCreateCommandQueue(
        creation->context, creation->device,
        creation->flags | (adds_profiling ? CL_QUEUE_PROFILING_ENABLE : 0), creation->error);
}

static cl_command_queue create_from_list(const struct creation *creation, bool adds_profiling)
{
    cl_queue_properties list[64] = {CL_QUEUE_PROPERTIES,
                                    creation->flags | CL_QUEUE_PROFILING_ENABLE};
    if (adds_profiling && creation->length + 2 > COUNT_OF(list))
        return NULL;
    bool has_flags = false;
    for (size_t i = 0, length = 2; adds_profiling && i + 1 < creation->length; i += 2) {
        if (creation->list[i] == CL_QUEUE_PROPERTIES && !has_flags) {
            has_flags = true;
        } else {
            list[length++] = creation->list[i];
            list[length++] = creation->list[i + 1];
        }
    }
    return next.clCreateCommandQueueWithProperties(creation->context, creation->device,
                                                   adds_profiling ? list : creation->list,
                                                   creation->error);
}

/* NOLINTBEGIN(readability-non-const-parameter): the runtime sets the error. */
static cl_command_queue CL_API_CALL create_with_flags(cl_context context, cl_device_id device,
                                                      cl_command_queue_properties flags,
                                                      cl_int *error)
{
    bool wants_work = host->wants_work();
    OPENCL_CALL(clCreateCommandQueue, false);
    return create_queue(
        &(struct creation){context, device, flags, NULL, 0, error, create_from_flags}, wants_work);
}

static cl_command_queue CL_API_CALL create_with_list(cl_context context, cl_device_id device,
                                                     const cl_queue_properties *list, cl_int *error)
{
    bool wants_work = host->wants_work();
    OPENCL_CALL(clCreateCommandQueueWithProperties, false);
    struct creation creation = {context, device, 0, list, list ? 1 : 0, error, create_from_list};
    for (; list && *list; list += 2, creation.length += 2)
        if (*list == CL_QUEUE_PROPERTIES)
            creation.flags = list[1];
    return create_queue(&creation, wants_work);
}
/* NOLINTEND(readability-non-const-parameter) */

/* The events that we hold keep their queue and their context alive. So they are let go before the
 * application counts references, and when it gives up its own. */
static void let_go(enum collection how)
{
    if (!opencl_is_in_call())
        opencl_collect(how);
}

static cl_int CL_API_CALL release_queue(cl_command_queue handle)
{
    OPENCL_CALL(clReleaseCommandQueue, false);
    if (call.is_outermost)
        opencl_collect(COLLECT_IF_FREE);
    return next.clReleaseCommandQueue(handle);
}

static cl_int CL_API_CALL release_context(cl_context context)
{
    OPENCL_CALL(clReleaseContext, false);
    if (call.is_outermost)
        opencl_collect(COLLECT_IF_FREE);
    return next.clReleaseContext(context);
}

static cl_int CL_API_CALL ask_context(cl_context context, cl_context_info name, size_t size,
                                      void *value, size_t *needed_size)
{
    if (name == CL_CONTEXT_REFERENCE_COUNT)
        let_go(COLLECT_ALL);
    return next.clGetContextInfo(context, name, size, value, needed_size);
}

static cl_int give_properties(const struct opencl_queue *queue, size_t size, void *value,
                              size_t *needed_size)
{
    size_t given_size = queue->given_properties.count * sizeof(cl_queue_properties);
    if (value && size < given_size)
        return CL_INVALID_VALUE;
    if (value && given_size)
        memcpy(value, queue->given_properties.items, given_size);
    if (needed_size)
        *needed_size = given_size;
    return CL_SUCCESS;
}

static cl_int CL_API_CALL ask_queue(cl_command_queue handle, cl_command_queue_info name,
                                    size_t size, void *value, size_t *needed_size)
{
    const struct opencl_queue *queue = opencl_find_queue(handle);
    bool hides = queue && queue->hides_profiling;
    if (name == CL_QUEUE_REFERENCE_COUNT)
        let_go(COLLECT_ALL);
    if (hides && name == CL_QUEUE_PROPERTIES_ARRAY &&
        next.clGetCommandQueueInfo(handle, name, 0, NULL, &(size_t){0}) == CL_SUCCESS)
        return give_properties(queue, size, value, needed_size);
    cl_int result = next.clGetCommandQueueInfo(handle, name, size, value, needed_size);
    if (hides && name == CL_QUEUE_PROPERTIES && result == CL_SUCCESS && value)
        *(cl_command_queue_properties *)value &=
            ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
    return result;
}

static cl_int CL_API_CALL ask_event(cl_event event, cl_event_info name, size_t size, void *value,
                                    size_t *needed_size)
{
    bool is_held = name == CL_EVENT_REFERENCE_COUNT && value && opencl_holds(event);
    cl_int result = next.clGetEventInfo(event, name, size, value, needed_size);
    if (is_held && result == CL_SUCCESS && *(cl_uint *)value > 1)
        --*(cl_uint *)value;
    return result;
}

static cl_int CL_API_CALL ask_times(cl_event event, cl_profiling_info name, size_t size,
                                    void *value, size_t *needed_size)
{
    cl_command_queue handle = NULL;
    next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), (void *)&handle,
                        NULL);
    const struct opencl_queue *queue = opencl_find_queue(handle);
    return queue && queue->hides_profiling
               ? CL_PROFILING_INFO_NOT_AVAILABLE
               : next.clGetEventProfilingInfo(event, name, size, value, needed_size);
}

void opencl_hook_queues(cl_icd_dispatch *table)
{
    table->clCreateCommandQueue = create_with_flags;
    table->clCreateCommandQueueWithProperties = create_with_list;
    table->clReleaseCommandQueue = release_queue;
    table->clReleaseContext = release_context;
    table->clGetContextInfo = ask_context;
    table->clGetCommandQueueInfo = ask_queue;
    table->clGetEventInfo = ask_event;
    table->clGetEventProfilingInfo = ask_times;
}
