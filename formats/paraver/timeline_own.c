/* The steps of a Paraver file that poptrace wrote, from the events that it added. */
#include "formats/paraver/timeline.h"

static bool add_op(struct thread_load *load, const struct sort_record *record, bool *sound)
{
    const uint64_t *values = record->values;
    struct op op = {.kind = (uint8_t)(values[0] - 1),
                    .mode = (uint8_t)(values[0] >> 8),
                    .collective = (uint8_t)(values[0] >> 16),
                    .request = (uint32_t)values[1],
                    .comm = (uint32_t)values[2],
                    .peer = (int32_t)((uint32_t)values[3] - 1),
                    .bytes = values[4],
                    .received_bytes = values[5]};
    *sound = op_is_valid(load->trace, &op);
    return !*sound ||
           builder_op(&load->builder, &op, op_request_id(&op), record->time_ns, load->error);
}

static bool add_step(struct thread_load *load, const struct sort_record *record,
                     const uint64_t *counters, bool *sound)
{
    const uint64_t *values = record->values;
    struct step step = {.enter_ns = record->time_ns,
                        .leave_ns = record->time_ns + (int64_t)values[3],
                        .kind = (uint32_t)values[0] - 1,
                        .routine = (uint32_t)values[1],
                        .site = (uint32_t)values[2],
                        .counters = values[4] ? counters : NULL};
    *sound = step.kind < STEP_KIND_COUNT && step.routine < load->trace->routines.count &&
             step.site < load->trace->sites.count;
    if (!*sound)
        return true;
    load->end_ns = MAXIMUM(load->end_ns, step.leave_ns);
    load->cut = step.kind != STEP_END;
    load->end_counters = load->cut ? NULL : step.counters;
    return !load->cut || builder_step(&load->builder, &step, load->error);
}

/* A thread opens with a step of no kind, which marks its beginning. */
bool timeline_read_own(void *context, struct thread_load *load)
{
    const struct timeline_source *source = context;
    uint64_t *counters =
        memset(source->end_counters[load->worker], 0, sizeof *source->end_counters);
    struct sort_reader reader;
    external_sort_open(&reader, &source->scan->spool, source->lanes[load->index], load->error);
    bool read = true, sound = true;
    while (read && sound && external_sort_next(&reader)) {
        const struct sort_record *record = &reader.record;
        if (!load->begun) {
            thread_load_begin(load, record->time_ns);
            load->cut = true;
        } else if (record->kind == RECORD_COUNTERS) {
            for (uint32_t i = 0; i + 1 < record->count; i += 2)
                if (source->own_counters[record->values[i]] < MAX_COUNTERS)
                    counters[source->own_counters[record->values[i]]] = record->values[i + 1];
        } else {
            read = record->kind == RECORD_OWN_OP ? add_op(load, record, &sound)
                                                 : add_step(load, record, counters, &sound);
        }
    }
    load->cut |= !sound;
    if (load->cut && !source->cut)
        THREAD_DAMAGE(load, "%s: the events of rank %d are damaged or end early", source->name,
                      load->thread->rank);
    return external_sort_close(&reader) && read;
}
