/* The back end for CUDA. The driver loads it when it starts, and it loads CUPTI. Callbacks give the
 * host's calls, and activity records the work of the devices. A correlation id joins the two. */
#ifndef TRACER_DEVICES_BACK_ENDS_CUPTI_BACK_END_H
#define TRACER_DEVICES_BACK_ENDS_CUPTI_BACK_END_H

#include "tracer/devices/back_ends/host.h"

#include <cupti_activity.h>
#include <cupti_version.h>
#include <pthread.h>

#define CUPTI_FUNCTIONS(ROW)                                                                       \
    ROW(cuptiGetVersion)                                                                           \
    ROW(cuptiGetTimestamp)                                                                         \
    ROW(cuptiSubscribe)                                                                            \
    ROW(cuptiUnsubscribe)                                                                          \
    ROW(cuptiEnableDomain)                                                                         \
    ROW(cuptiActivityRegisterCallbacks)                                                            \
    ROW(cuptiActivityEnable)                                                                       \
    ROW(cuptiActivityDisable)                                                                      \
    ROW(cuptiActivityFlushAll)                                                                     \
    ROW(cuptiActivityGetNextRecord)                                                                \
    ROW(cuptiActivityGetNumDroppedRecords)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is the name of a member. */
#define AS_POINTER(name) __typeof__(name) *name;

/* cupti_start.c. The functions of CUPTI, and those of the driver, which may be NULL. */
extern struct cuda_functions {
    CUPTI_FUNCTIONS(AS_POINTER)
    AS_POINTER(cuDeviceGet)
    AS_POINTER(cuDeviceGetName)
    AS_POINTER(cuDeviceGetPCIBusId)
    CUresult (*get_gpu_uuid)(CUuuid *uuid, CUdevice device);
    CUresult (*get_slice_uuid)(CUuuid *uuid, CUdevice device);
} cuda;

/* The time on the clock of the activity records. */
uint64_t cupti_now_ns(void);

/* Fetches the buffers whose work has all finished. The second does so only a few times between two
 * collections. Both are for the callbacks of calls, from which NVIDIA's samples flush too. */
void cupti_flush(void);
void cupti_flush_if_due(void);

/* cupti_calls.c */
void CUPTIAPI cupti_on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *call);

/* The launch of the call with that id, if it is among the latest. */
struct launch cupti_find_launch(uint32_t correlation);

/* cupti_records.c. The two callbacks for CUPTI's buffers. */
void CUPTIAPI cupti_give_buffer(uint8_t **buffer, size_t *size, size_t *most_records);
void CUPTIAPI cupti_take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                size_t used);

/* Reports the work of the buffers that have come back, and what CUPTI has dropped. */
void cupti_report(void);

#endif
