/* The second pass over a Paraver file that poptrace wrote: reads each step and op back from the
 * extension events that hold it (vocabulary.h). */
#include "formats/paraver/decoder.h"

static bool add_op(struct thread_load *load, const struct sort_record *record, bool *valid)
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
    *valid = op_is_valid(load->trace, &op);
    return !*valid ||
           builder_op(&load->builder, &op, op_request_id(&op), record->time_ns, load->error);
}

static bool add_step(struct thread_load *load, const struct sort_record *record,
                     const uint64_t *counters, bool *valid)
{
    const uint64_t *values = record->values;
    struct step step = {.enter_ns = record->time_ns,
                        .leave_ns = record->time_ns + (int64_t)values[3],
                        .kind = (uint32_t)values[0] - 1,
                        .routine = (uint32_t)values[1],
                        .site = (uint32_t)values[2],
                        .counters = values[4] ? counters : NULL};
    *valid = step.kind < STEP_KIND_COUNT && step.routine < load->trace->routines.count &&
             step.site < load->trace->tree.sites.count;
    if (!*valid)
        return true;
    load->end_ns = MAXIMUM(load->end_ns, step.leave_ns);
    load->cut = step.kind != STEP_END;
    load->end_counters = load->cut ? NULL : step.counters;
    return !load->cut || builder_step(&load->builder, &step, load->error);
}

/* The first record of a thread is no step, and only gives the time at which the thread begins. */
bool paraver_decode_extensions(void *context, struct thread_load *load)
{
    const struct decoder_input *input = context;
    uint64_t *counters = memset(input->end_counters[load->worker], 0, sizeof *input->end_counters);
    struct sort_reader reader;
    external_sort_open(&reader, &input->scan->sorted, input->streams[load->index], load->error);
    bool read = true, valid = true;
    while (read && valid && external_sort_next(&reader)) {
        const struct sort_record *record = &reader.record;
        if (!load->begun) {
            thread_load_begin(load, record->time_ns);
            load->cut = true;
        } else if (record->kind == RECORD_SAMPLE) {
            valid = record->values[0] < load->trace->tree.sites.count;
            encoder_sample(&load->builder.encoder, record->time_ns,
                           valid ? (uint32_t)record->values[0] : 0);
        } else if (record->kind == RECORD_COUNTERS) {
            for (uint32_t i = 0; i + 1 < record->count; i += 2)
                if (input->stored_counters[record->values[i]] < MAX_COUNTERS)
                    counters[input->stored_counters[record->values[i]]] = record->values[i + 1];
        } else if (record->kind == RECORD_EXTENSION_WORK) {
            valid = false;
        } else {
            read = record->kind == RECORD_EXTENSION_OP ? add_op(load, record, &valid)
                                                       : add_step(load, record, counters, &valid);
        }
    }
    load->cut |= !valid;
    if (load->cut && !input->truncated)
        THREAD_DAMAGE(load, "%s: the events of rank %d are damaged or end early", input->name,
                      load->thread->rank);
    return external_sort_close(&reader) && read;
}
