#include "formats/paraver/device_events.h"

#include "common/text.h"
#include "formats/model/device_work.h"
#include "formats/paraver/event_ids.h"
#include "formats/paraver/vocabulary.h"

#include <inttypes.h>

static enum device_event opencl_event_of(uint64_t type)
{
    return type == TYPE_OPENCL_CALL      ? DEVICE_EVENT_CALL
           : type == TYPE_OPENCL_COMMAND ? DEVICE_EVENT_COMMAND
           : type == TYPE_OPENCL_KERNEL  ? DEVICE_EVENT_KERNEL_NAME
           : type == TYPE_OPENCL_BYTES   ? DEVICE_EVENT_BYTES
                                         : DEVICE_EVENT_NONE;
}

enum device_event device_event_of(const struct labels *labels, uint64_t type)
{
    /* Each type is that of CUDA. HIP's lie as far from TYPE_HIP_CALL. */
    static const struct {
        const char *label_ending;
        uint64_t type;
        enum device_event event;
    } events[] = {{"library call", TYPE_CUDA_CALL, DEVICE_EVENT_CALL},
                  {"library call", TYPE_CUDA_OLD_CALL, DEVICE_EVENT_CALL},
                  {"memory transfer", TYPE_CUDA_TRANSFER, DEVICE_EVENT_COMMAND},
                  {"kernel execution", TYPE_CUDA_KERNEL, DEVICE_EVENT_KERNEL},
                  {"kernel instantiation", TYPE_CUDA_LAUNCHED_KERNEL, DEVICE_EVENT_KERNEL_NAME},
                  {" kernel", TYPE_CUDA_OLD_KERNEL, DEVICE_EVENT_KERNEL_NAME},
                  {"memory size", TYPE_CUDA_BYTES, DEVICE_EVENT_BYTES},
                  {"Memcpy size", TYPE_CUDA_OLD_BYTES, DEVICE_EVENT_BYTES}};
    if (type >= TYPE_OPENCL_CALL)
        return opencl_event_of(type);
    const char *label = labels_find(labels, type, TYPE_LABEL);
    uint64_t cuda_type = type >= TYPE_HIP_CALL ? type - TYPE_HIP_CALL + TYPE_CUDA_CALL : type;
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (label ? text_ends(label, events[i].label_ending) : cuda_type == events[i].type)
            return events[i].event;
    return DEVICE_EVENT_NONE;
}

/* Older labels name two functions, as in "cudaThreadSynchronize/cudaDeviceSynchronize". A call that
 * is not known gets a name that device_call_of still takes for one of the runtime. */
static void call_name(const char *label, uint64_t type, uint64_t value, char *name, size_t size)
{
    const char *prefix = type >= TYPE_OPENCL_CALL ? "cl"
                         : type >= TYPE_HIP_CALL  ? "hip"
                                                  : "cuda",
               *known = paraver_device_call_name(type, value);
    label = label && strchr(label, '/') ? strrchr(label, '/') + 1 : label;
    if (label && device_call_of(label))
        text_print(name, size, "%s", label);
    else if (known)
        text_print(name, size, "%s%s", prefix, known);
    else
        text_print(name, size, "%sRuntime call %" PRIu64, prefix, value);
}

uint32_t routine_of_device_event(struct scan *scan, enum device_event event, uint64_t type,
                                 uint64_t value)
{
    struct map_entry *entry = map_place(&scan->event_ids, type, value);
    if (entry->value)
        return (uint32_t)entry->value - 1;
    char name[1024];
    const char *label = labels_find(scan->labels, type, value);
    bool is_kernel = event == DEVICE_EVENT_KERNEL || event == DEVICE_EVENT_KERNEL_NAME,
         is_transfer = event == DEVICE_EVENT_COMMAND && type < TYPE_OPENCL_CALL;
    if (label && (is_kernel || is_transfer))
        user_function_name(label, name, sizeof name);
    else if (is_kernel)
        TEXT_PRINT(name, WORK_UNNAMED_KERNEL " %" PRIu64, value);
    else if (is_transfer)
        TEXT_PRINT(name, "%sMemcpy", type >= TYPE_HIP_CALL ? "hip" : "cuda");
    else
        call_name(label, type, value, name, sizeof name);
    map_fill(&scan->event_ids, entry, (uint64_t)trace_add_routine(scan->trace, name) + 1);
    return (uint32_t)entry->value - 1;
}

void device_event_note(struct scan *scan, size_t stream, enum device_event event, uint64_t type,
                       int64_t time_ns)
{
    struct thread_marks *marks = &scan->marks[stream];
    marks->runtime = type >= TYPE_OPENCL_CALL ? "OpenCL" : type >= TYPE_HIP_CALL ? "HIP" : "CUDA";
    marks->has_work |= event == DEVICE_EVENT_COMMAND || event == DEVICE_EVENT_KERNEL;
    marks->repeats_calls |= type == TYPE_CUDA_OLD_CALL;
    scan->has_kernel_events |= event == DEVICE_EVENT_KERNEL || event == DEVICE_EVENT_KERNEL_NAME;
    if (event == DEVICE_EVENT_KERNEL_NAME && type < TYPE_OPENCL_CALL) {
        marks->named_ns = time_ns + 1;
        marks->has_work |= marks->named_ns == marks->running_ns;
    }
}

bool thread_is_device_stream(const struct scan *scan, size_t stream)
{
    const char *name = labels_find(scan->labels, THREAD_NAMES, stream + 1);
    const struct thread_marks *marks = &scan->marks[stream];
    static const char *const prefixes[] = {"CUDA-", "HIP-", "GPU-", "GPU_", "OpenCL-"};
    for (size_t i = 0; name && i < COUNT_OF(prefixes); i++)
        if (text_starts(name, prefixes[i]))
            return true;
    return marks->has_work || (marks->repeats_calls && !marks->running_ns);
}
