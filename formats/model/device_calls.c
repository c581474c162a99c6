/* Knows the functions of the CUDA, HIP and OpenCL runtimes by their names: a prefix, and then one
 * of the words with which those functions begin. */
#include "formats/model/routine.h"

#include "common/array.h"
#include "common/text.h"

struct verb {
    const char *word;
    enum device_call call;
};

/* In both tables the first match counts. */
static const struct verb cuda_verbs[] = {
    {"LaunchHostFunc", DEVICE_CALL_OTHER},
    {"Launch", DEVICE_CALL_LAUNCH},
    {"ModuleLaunch", DEVICE_CALL_LAUNCH},
    {"ExtLaunch", DEVICE_CALL_LAUNCH},
    {"ExtModuleLaunch", DEVICE_CALL_LAUNCH},
    {"GraphLaunch", DEVICE_CALL_GRAPH},
    {"Memcpy", DEVICE_CALL_COPY},
    {"Memset", DEVICE_CALL_MEMSET},
    {"DeviceSynchronize", DEVICE_CALL_WAIT},
    {"StreamSynchronize", DEVICE_CALL_WAIT},
    {"EventSynchronize", DEVICE_CALL_WAIT},
    {"CtxSynchronize", DEVICE_CALL_WAIT},
    {"ThreadSynchronize", DEVICE_CALL_WAIT},
    {"Synchronize", DEVICE_CALL_WAIT},
    {"StreamQuery", DEVICE_CALL_POLL},
    {"EventQuery", DEVICE_CALL_POLL},
    {"FreeAsync", DEVICE_CALL_OTHER},
    {"MemFreeAsync", DEVICE_CALL_OTHER},
    {"Free", DEVICE_CALL_WAIT},
    {"MemFree", DEVICE_CALL_WAIT},
    {"DeviceReset", DEVICE_CALL_WAIT},
    {"ThreadExit", DEVICE_CALL_WAIT},
};

static const struct verb opencl_verbs[] = {
    {"EnqueueNDRange", DEVICE_CALL_LAUNCH},      {"EnqueueTask", DEVICE_CALL_LAUNCH},
    {"EnqueueNativeKernel", DEVICE_CALL_LAUNCH}, {"EnqueueCommandBuffer", DEVICE_CALL_GRAPH},
    {"EnqueueRead", DEVICE_CALL_COPY},           {"EnqueueWrite", DEVICE_CALL_COPY},
    {"EnqueueCopy", DEVICE_CALL_COPY},           {"EnqueueMap", DEVICE_CALL_COPY},
    {"EnqueueUnmap", DEVICE_CALL_COPY},          {"EnqueueMigrate", DEVICE_CALL_COPY},
    {"EnqueueSVMMemcpy", DEVICE_CALL_COPY},      {"EnqueueSVMMap", DEVICE_CALL_COPY},
    {"EnqueueSVMUnmap", DEVICE_CALL_COPY},       {"EnqueueFill", DEVICE_CALL_MEMSET},
    {"EnqueueSVMMemFill", DEVICE_CALL_MEMSET},   {"Finish", DEVICE_CALL_WAIT},
    {"WaitForEvents", DEVICE_CALL_WAIT},
};

/* What the other functions of all three begin with. */
static const char *const other_words[] = {
    "Array",     "Bind",   "Build",   "Choose", "Clone",    "Compile",    "Configure",
    "Create",    "Ctx",    "Destroy", "Device", "Driver",   "Enqueue",    "Event",
    "Flush",     "Func",   "Get",     "Graph",  "Host",     "Import",     "Init",
    "Ipc",       "Kernel", "Library", "Link",   "Malloc",   "Mem",        "Module",
    "Occupancy", "Peek",   "Pointer", "Pop",    "Profiler", "Push",       "Register",
    "Release",   "Retain", "Runtime", "SVM",    "Set",      "Signal",     "Stream",
    "Surf",      "Tex",    "Thread",  "Unbind", "Unload",   "Unregister", "Wait"};

static enum device_call call_of_verb(const char *rest, const struct verb *verbs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_starts(rest, verbs[i].word))
            return verbs[i].call;
    for (size_t i = 0; i < COUNT_OF(other_words); i++)
        if (text_starts(rest, other_words[i]))
            return DEVICE_CALL_OTHER;
    return DEVICE_CALL_NONE;
}

enum device_call device_call_of(const char *name)
{
    static const char *const prefixes[] = {"cuda", "cu", "hip", "__cuda", "__hip"};
    /* Score-P waits for the device under this name. */
    if (strcmp(name, "DEVICE SYNCHRONIZE") == 0)
        return DEVICE_CALL_WAIT;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts(name, prefixes[i]))
            return call_of_verb(name + strlen(prefixes[i]), cuda_verbs, COUNT_OF(cuda_verbs));
    return text_starts(name, "cl") ? call_of_verb(name + 2, opencl_verbs, COUNT_OF(opencl_verbs))
                                   : DEVICE_CALL_NONE;
}
