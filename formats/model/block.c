#include "formats/model/block.h"

size_t block_size(const struct block_header *header)
{
    return block_op_offset(header->ops) + header->samples * sizeof(struct stack_sample) +
           header->shapes * sizeof(struct shape) + header->steps * sizeof(uint16_t) +
           header->time_bytes + header->counter_bytes + BLOCK_PADDING;
}

struct block_view block_view(const uint8_t *data)
{
    struct block_view view = {.header = (const void *)data};
    view.ops = (const void *)(view.header + 1);
    view.samples = (const void *)(view.ops + view.header->ops);
    view.shapes = (const void *)(view.samples + view.header->samples);
    view.indices = (const void *)(view.shapes + view.header->shapes);
    view.times = (const void *)(view.indices + view.header->steps);
    view.counters = view.times + view.header->time_bytes;
    view.end = view.counters + view.header->counter_bytes;
    return view;
}

bool op_is_valid(const struct trace *trace, const struct op *op)
{
    if (op->kind >= OP_KIND_COUNT || op->collective >= COLLECTIVE_COUNT || op->mode & MODE_OPEN)
        return false;
    if (op->request > MAX_STEP_OPS && !(op->mode & MODE_SHARED))
        return false;
    if (op->kind == OP_FLUSH || op->kind == OP_POLLS)
        return op->bytes <= (uint64_t)MAX_SPAN_NS && op->received_bytes <= (uint64_t)MAX_SPAN_NS;
    if (op->kind == OP_FILE)
        return op->file < trace->files.count && op->access < FILE_ACCESSES;
    if (!op_has_comm(op))
        return true;
    if (op->comm >= trace->comms.count)
        return false;
    if (op_has_sources(op))
        return (uint32_t)op->peer < trace->comms.groups.count;
    return (uint32_t)op->peer < trace->ranks.count || (op->peer == PEER_NONE && !op_needs_peer(op));
}

static bool shape_is_valid(const struct trace *trace, const struct block_header *header,
                           const struct shape *shape)
{
    return shape->kind < STEP_KIND_COUNT && shape->routine < trace->routines.count &&
           shape->site < trace->tree.sites.count && shape->first_op <= header->ops &&
           shape->op_count <= header->ops - shape->first_op;
}

static bool steps_are_valid(const struct trace *trace, const struct block_view *view,
                            struct interval *time)
{
    const uint8_t *times = view->times, *counters = view->counters;
    int64_t time_ns = view->header->start_ns;
    for (uint32_t i = 0; i < view->header->steps; i++) {
        if (view->indices[i] >= view->header->shapes || times >= view->counters)
            return false;
        time_ns += (int64_t)number_get(&times);
        if (times >= view->counters)
            return false;
        time_ns += (int64_t)number_get(&times);
        if (time_ns > MAX_TIME_NS)
            return false;
        size_t values = view->shapes[view->indices[i]].counted ? trace->counters.count : 0;
        for (; values > 0 && counters < view->end; values--)
            number_get(&counters);
        if (values > 0)
            return false;
    }
    *time = (struct interval){view->header->start_ns, time_ns};
    return times == view->counters && counters == view->end;
}

static bool samples_are_valid(const struct trace *trace, const struct block_view *view,
                              struct interval time)
{
    for (uint32_t i = 0; i < view->header->samples; i++) {
        const struct stack_sample *sample = &view->samples[i];
        if (sample->site >= trace->tree.sites.count || sample->time_ns < time.from_ns ||
            sample->time_ns > time.to_ns)
            return false;
        time.from_ns = sample->time_ns;
    }
    return true;
}

bool block_is_valid(const struct trace *trace, const uint8_t *data, size_t size,
                    struct interval *time)
{
    const struct block_header *header = (const void *)data;
    if (size < sizeof *header || block_size(header) != size || header->steps == 0 ||
        header->steps > BLOCK_MAX_STEPS || header->start_ns < -MAX_TIME_NS ||
        header->start_ns > MAX_TIME_NS)
        return false;
    struct block_view view = block_view(data);
    for (uint32_t i = 0; i < header->ops; i++)
        if (!op_is_valid(trace, &view.ops[i]))
            return false;
    for (uint32_t i = 0; i < header->shapes; i++)
        if (!shape_is_valid(trace, header, &view.shapes[i]))
            return false;
    return steps_are_valid(trace, &view, time) && samples_are_valid(trace, &view, *time);
}
