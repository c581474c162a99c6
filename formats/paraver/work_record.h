/* A kernel, copy or memset as the values of the events from TYPE_EXTENSION_WORK on, which are also
 * those of a record in an external sort. Its time is the start. */
#ifndef FORMATS_PARAVER_WORK_RECORD_H
#define FORMATS_PARAVER_WORK_RECORD_H

#include "formats/model/device_work.h"
#include "formats/model/external_sort.h"
#include "formats/model/number.h"

static inline void work_to_values(const struct device_work *work, uint64_t values[SORT_VALUES])
{
    int64_t queued_ns = work->launch_ns == NO_TIME ? 0 : work->time.from_ns - work->launch_ns;
    values[0] = (work->kind + 1U) | (uint64_t)work->stream << 8;
    values[1] = work->name | (uint64_t)work->thread << 32;
    values[2] = (uint64_t)(work->time.to_ns - work->time.from_ns);
    values[3] = work->launch_ns == NO_TIME
                    ? 0
                    : 1 + number_of_signed(CLAMP(queued_ns, 2 - MAX_SPAN_NS, MAX_SPAN_NS - 2));
    values[4] = work->bytes & ((UINT64_C(1) << 48) - 1);
    values[5] = work->site | work->bytes >> 48 << 32;
}

/* Its ids are not checked. */
static inline struct device_work work_of_record(const struct sort_record *record)
{
    const uint64_t *values = record->values;
    return (struct device_work){
        .launch_ns = values[3] ? record->time_ns - number_to_signed(values[3] - 1) : NO_TIME,
        .time = {record->time_ns, record->time_ns + (int64_t)(values[2] % MAX_SPAN_NS)},
        .bytes = values[4] | values[5] >> 32 << 48,
        .stream = (uint32_t)(values[0] >> 8),
        .name = (uint32_t)values[1],
        .site = (uint32_t)values[5],
        .thread = (uint32_t)(values[1] >> 32),
        .kind = (uint8_t)values[0] - 1U};
}

#endif
