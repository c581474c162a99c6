#include "formats/paraver/vocabulary.h"

#include "common/array.h"

#include <string.h>

/* clang-format off */
static const char *const call_names[] = {
    [1] = "MPI_Send", "MPI_Recv", "MPI_Isend", "MPI_Irecv", "MPI_Wait", "MPI_Waitall",
    "MPI_Bcast", "MPI_Barrier", "MPI_Reduce", "MPI_Allreduce", "MPI_Alltoall", "MPI_Alltoallv",
    "MPI_Gather", "MPI_Gatherv", "MPI_Scatter", "MPI_Scatterv", "MPI_Allgather",
    "MPI_Allgatherv", "MPI_Comm_rank", "MPI_Comm_size", "MPI_Comm_create", "MPI_Comm_dup",
    "MPI_Comm_split", "MPI_Comm_group", "MPI_Comm_free", [30] = "MPI_Scan", "MPI_Init",
    "MPI_Finalize", "MPI_Bsend", "MPI_Ssend", "MPI_Rsend", "MPI_Ibsend", "MPI_Issend",
    "MPI_Irsend", "MPI_Test", "MPI_Cancel", "MPI_Sendrecv", "MPI_Sendrecv_replace",
    "MPI_Cart_create", [49] = "MPI_Cart_sub", [54] = "MPI_Graph_create", [59] = "MPI_Waitany",
    "MPI_Waitsome", "MPI_Probe", "MPI_Iprobe", "MPI_Win_create", "MPI_Win_free", "MPI_Put",
    "MPI_Get", "MPI_Accumulate", "MPI_Win_fence", "MPI_Win_start", "MPI_Win_complete",
    "MPI_Win_post", "MPI_Win_wait", "MPI_Win_test", "MPI_Win_lock", "MPI_Win_unlock",
    [80] = "MPI_Reduce_scatter", [96] = "MPI_Intercomm_create", "MPI_Intercomm_merge",
    [112] = "MPI_Bsend_init", [115] = "MPI_Request_free", "MPI_Recv_init", "MPI_Send_init",
    [121] = "MPI_Rsend_init", "MPI_Ssend_init", "MPI_Start", "MPI_Startall", "MPI_Testall",
    "MPI_Testany", [128] = "MPI_Testsome", [141] = "MPI_File_open", "MPI_File_close",
    "MPI_File_read", "MPI_File_read_all", "MPI_File_write", "MPI_File_write_all",
    "MPI_File_read_at", "MPI_File_read_at_all", "MPI_File_write_at", "MPI_File_write_at_all",
    "MPI_Comm_spawn", "MPI_Comm_spawn_multiple", "MPI_Request_get_status", "MPI_Ireduce",
    "MPI_Iallreduce", "MPI_Ibarrier", "MPI_Ibcast", "MPI_Ialltoall", "MPI_Ialltoallv",
    "MPI_Iallgather", "MPI_Iallgatherv", "MPI_Igather", "MPI_Igatherv", "MPI_Iscatter",
    "MPI_Iscatterv", "MPI_Ireduce_scatter", "MPI_Iscan",
};

/* HIP has the same numbers up to LAST_SHARED_CALL. */
enum { LAST_SHARED_CALL = 34 };

static const char *const cuda_names[] = {
    [1] = "Launch", "ConfigureCall", "Memcpy", "DeviceSynchronize", "StreamSynchronize",
    "StreamCreate", "MemcpyAsync", "DeviceReset", "ThreadExit", "StreamDestroy", "Malloc",
    "MallocPitch", "Free", "MallocArray", "FreeArray", "MallocHost", "FreeHost", "HostAlloc",
    [25] = "MemcpyToSymbol", "MemcpyFromSymbol", [34] = "Memset", "MemsetAsync", "EventRecord",
    "EventSynchronize", "StreamWaitEvent",
};

static const char *const hip_names[] = {"EventRecord", "EventSynchronize"};

static const char *const opencl_names[] = {
    [12] = "EnqueueFillBuffer", "EnqueueCopyBuffer", "EnqueueCopyBufferRect",
    "EnqueueNDRangeKernel", "EnqueueTask", "EnqueueNativeKernel", "EnqueueReadBuffer",
    "EnqueueReadBufferRect", "EnqueueWriteBuffer", "EnqueueWriteBufferRect", [25] = "Finish",
    "Flush", "WaitForEvents", [30] = "EnqueueMapBuffer", "EnqueueUnmapMemObject",
    "EnqueueMigrateMemObjects", [49] = "EnqueueReadBuffer", "EnqueueReadBufferRect",
    "EnqueueWriteBuffer", "EnqueueWriteBufferRect",
};
/* clang-format on */

const char *paraver_device_call_name(uint64_t type, uint64_t value)
{
    if (type >= TYPE_OPENCL_CALL)
        return value < COUNT_OF(opencl_names) ? opencl_names[value] : NULL;
    if (type < TYPE_HIP_CALL || value <= LAST_SHARED_CALL)
        return value < COUNT_OF(cuda_names) ? cuda_names[value] : NULL;
    value -= LAST_SHARED_CALL + 1;
    return value < COUNT_OF(hip_names) ? hip_names[value] : NULL;
}

uint64_t paraver_cuda_call_value(const char *name)
{
    for (size_t value = 0; strncmp(name, "cuda", 4) == 0 && value < COUNT_OF(cuda_names); value++)
        if (cuda_names[value] && strcmp(cuda_names[value], name + 4) == 0)
            return value;
    return 0;
}

const char *paraver_call_name(uint64_t value)
{
    return value < COUNT_OF(call_names) ? call_names[value] : NULL;
}

uint64_t paraver_call_value(const char *name)
{
    for (size_t value = 0; value < COUNT_OF(call_names); value++)
        if (call_names[value] && strcmp(call_names[value], name) == 0)
            return value;
    return 0;
}
