/* The numbers of states, event types and MPI calls: Extrae's, and poptrace's extensions. */
#ifndef FORMATS_PARAVER_VOCABULARY_H
#define FORMATS_PARAVER_VOCABULARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PARAVER_MAGIC "#Paraver"

enum paraver_state {
    STATE_IDLE = 0,
    STATE_RUNNING = 1,
    STATE_NOT_CREATED = 2,
    STATE_RECEIVING = 3,
    STATE_SENDING = 4,
    STATE_SYNCHRONIZING = 5,
    STATE_TESTING = 6,
    STATE_WAITING = 8,
    STATE_IMMEDIATE_SEND = 10,
    STATE_IMMEDIATE_RECEIVE = 11,
    STATE_IO = 12,
    STATE_COLLECTIVE = 13,
    STATE_OFF = 14,
    STATE_OTHER = 15,
    STATE_SEND_RECEIVE = 16,
    STATE_MEMORY_TRANSFER = 17,
};

enum paraver_type {
    TYPE_SAMPLED = 30000000, /* this and the next: of the innermost frame, + 1 for each caller */
    TYPE_SAMPLED_LINE = 30000100,
    TYPE_FLUSH = 40000003,
    TYPE_IO_CALL,
    TYPE_IO_DESCRIPTOR = 40000010,
    TYPE_IO_BYTES,
    TYPE_TRACING_MODE = 40000018,
    TYPE_COUNTER_SET = 41999999,
    TYPE_INSTRUCTIONS = 42000050,
    TYPE_CYCLES = 42000059,
    TYPE_FIRST_NATIVE_COUNTER = 42001000,
    TYPE_MPI_MESSAGE = 50000001,
    TYPE_MPI_COLLECTIVE,
    TYPE_MPI_OTHER,
    TYPE_MPI_ONE_SIDED,
    TYPE_MPI_FILE,
    TYPE_SENT_BYTES = 50100001,
    TYPE_RECEIVED_BYTES,
    TYPE_IS_ROOT,
    TYPE_COMM,
    TYPE_PARALLEL = 60000001,
    TYPE_USER_FUNCTION = 60000019,
    TYPE_TASK_FUNCTION = 60000023,
    TYPE_PARALLEL_LINE = 60000118,
    TYPE_CUDA_CALL = 63000000,
    TYPE_CUDA_OLD_CALL, /* OLD types are those of older releases of Extrae */
    TYPE_CUDA_OLD_BYTES,
    TYPE_CUDA_BYTES = 63000004,
    TYPE_CUDA_LAUNCHED_KERNEL = 63000006,
    TYPE_CUDA_KERNEL = 63000009,
    TYPE_CUDA_TRANSFER = 63000014,
    TYPE_CUDA_OLD_KERNEL = 63000019,
    TYPE_HIP_CALL = 63500000,
    TYPE_OPENCL_CALL = 64000000,
    TYPE_OPENCL_BYTES = 64099999,
    TYPE_OPENCL_COMMAND,
    TYPE_OPENCL_KERNEL = 64200000,
    TYPE_CALLER = 70000001, /* likewise, for the frames of an MPI call */
    TYPE_CALLER_LINE = 80000001,

    /* The extensions. Extrae's records cannot say which call completes a send, nor much else that
     * the replay needs. So poptrace also writes each step and each op as a line of events. Their
     * fields have consecutive types, starting at these, and a field that is zero is left out. */
    TYPE_EXTENSION_STEP = 97000001, /* kind + 1, routine, site, length, whether counted */
    TYPE_EXTENSION_OP = 97000011, /* kind + 1 | mode << 8 | collective << 16, request, comm, peer +
                               1, bytes, detail */
    TYPE_EXTENSION_SAMPLE = 97000021, /* its site */
    TYPE_EXTENSION_WORK = 97000031,   /* see work_record.h */
};

enum { CALLER_LEVELS = 100 };

/* The value of TYPE_TRACING_MODE with which Extrae keeps long bursts, and of calls only sums. */
enum { TRACING_BURSTS = 2 };

/* The type of the innermost frame that goes with this one; 0 if it is not the type of a frame. */
static inline uint64_t paraver_first_level(uint64_t type)
{
    return type - TYPE_SAMPLED < CALLER_LEVELS        ? TYPE_SAMPLED
           : type - TYPE_SAMPLED_LINE < CALLER_LEVELS ? TYPE_SAMPLED_LINE
           : type - TYPE_CALLER < CALLER_LEVELS       ? TYPE_CALLER
           : type - TYPE_CALLER_LINE < CALLER_LEVELS  ? TYPE_CALLER_LINE
                                                      : 0;
}

enum { EXTENSION_STEP_VALUES = 5, EXTENSION_OP_VALUES = 6 };

/* Begins the comment lines that hold the definitions (definitions_codec.h) in hexadecimal. */
#define EXTENSION_DEFINITIONS "#poptrace:v2:"
#define EXTENSION_DEFINITIONS_1 "#poptrace:v1:"

static inline bool paraver_type_is_region(uint64_t type)
{
    return type == TYPE_USER_FUNCTION || type == TYPE_PARALLEL || type == TYPE_TASK_FUNCTION ||
           type == TYPE_PARALLEL_LINE;
}

static inline bool paraver_type_is_of_devices(uint64_t type)
{
    return type - TYPE_CUDA_CALL <= TYPE_OPENCL_KERNEL - TYPE_CUDA_CALL;
}

/* The function of a device's runtime that Extrae numbers so under that type, without its cuda, hip
 * or cl; or NULL. */
const char *paraver_device_call_name(uint64_t type, uint64_t value);

/* Extrae's number for a function of CUDA, or 0 if it has none. */
uint64_t paraver_cuda_call_value(const char *name);

/* The MPI call that Extrae numbers so, or NULL. For traces that lack their .pcf file. */
const char *paraver_call_name(uint64_t value);

/* Extrae's number for an MPI call, or 0 if it has none. */
uint64_t paraver_call_value(const char *name);

#endif
