#include "formats/otf2/decoder.h"

#include "formats/otf2/decoding.h"

#include <inttypes.h>

void decoder_init(struct decoder *decoder, const struct layout *layout, struct thread_load *load,
                  const char *path, bool ours)
{
    *decoder = (struct decoder){.layout = layout,
                                .load = load,
                                .path = path,
                                .ours = ours,
                                .off_since_ns = NO_TIME,
                                .fork_ns = NO_TIME,
                                .between_teams = !ours && load->thread->index > 0,
                                .has_baseline = ours};
}

/* Ends a burst, or a call, for the counters. Our archives give a reading only at the end of each
 * counted burst, and it holds nothing but those bursts. */
static inline const uint64_t *take_counters(struct decoder *decoder, bool ends_burst)
{
    if (!decoder->fresh_reading) {
        decoder->has_baseline = decoder->ours;
        return NULL;
    }
    bool counted = ends_burst && decoder->has_baseline;
    for (size_t i = 0; i < decoder->load->trace->counters.count; i++) {
        if (counted)
            decoder->burst[i] = decoder->reading[i] > decoder->baseline[i]
                                    ? decoder->reading[i] - decoder->baseline[i]
                                    : 0;
        decoder->baseline[i] = decoder->reading[i];
    }
    decoder->fresh_reading = false;
    decoder->has_baseline = true;
    return counted ? decoder->burst : NULL;
}

/* A flush is stamped like the event that caused it, so it may run on into the next call or burst.
 */
static bool spend_flush(struct decoder *decoder, int64_t until_ns)
{
    struct interval part = {decoder->flush.from_ns, MINIMUM(decoder->flush.to_ns, until_ns)};
    if (part.from_ns >= part.to_ns)
        return true;
    decoder->flush.from_ns = part.to_ns;
    if (!decoder->call_depth)
        return add_step(
            decoder,
            (struct step){.enter_ns = part.from_ns, .leave_ns = part.to_ns, .kind = STEP_FLUSH});
    struct op op = {.kind = OP_FLUSH,
                    .offset_ns = MAXIMUM(part.from_ns - decoder->call.enter_ns, 0),
                    .length_ns = part.to_ns - part.from_ns};
    return add_op(decoder, &op, NO_REQUEST);
}

static inline bool spend_any_flush(struct decoder *decoder, int64_t until_ns)
{
    return decoder->flush.from_ns >= decoder->flush.to_ns || spend_flush(decoder, until_ns);
}

static bool close_call(struct decoder *decoder, int64_t now_ns)
{
    if (!spend_any_flush(decoder, now_ns))
        return false;
    decoder->call_depth = 0;
    decoder->waits = false;
    decoder->call.leave_ns = now_ns;
    take_counters(decoder, false);
    return builder_step(&decoder->load->builder, &decoder->call, decoder->load->error);
}

static inline uint32_t site_of(const struct decoder *decoder, OTF2_AttributeList *attributes)
{
    struct extras extras;
    read_extras(decoder, attributes, &extras);
    uint32_t site =
        has(&extras, ATTRIBUTE_SITE)
            ? id_table_get(&decoder->layout->sites, extras.values[ATTRIBUTE_SITE].stringRef)
            : 0;
    return site == NO_ID ? 0 : site;
}

static inline bool open_call(struct decoder *decoder, struct region_meaning meaning, uint32_t site,
                             int64_t now_ns)
{
    bool flushed = spend_any_flush(decoder, now_ns);
    decoder->call = (struct step){.enter_ns = now_ns,
                                  .kind = meaning.kind,
                                  .routine = meaning.routine,
                                  .site = site,
                                  .counters = take_counters(decoder, true)};
    decoder->call_depth = 1;
    return flushed;
}

static inline bool end_wait(struct decoder *decoder, int64_t now_ns)
{
    return !decoder->waits || close_call(decoder, now_ns);
}

/* The innermost region decides what time is: tasks run inside barriers. */
static inline bool resume_wait(struct decoder *decoder, uint32_t site, int64_t now_ns)
{
    uint32_t wait = decoder->open.count ? *ARRAY_LAST(&decoder->open) : decoder->between_teams;
    decoder->waits = wait > 0;
    return !wait || open_call(decoder, (struct region_meaning){wait - 1, STEP_IDLE}, site, now_ns);
}

static bool add_marker(struct decoder *decoder, enum step_kind kind, uint32_t routine,
                       uint32_t site, int64_t now_ns)
{
    return spend_any_flush(decoder, now_ns) &&
           add_step(decoder, (struct step){.enter_ns = now_ns,
                                           .leave_ns = now_ns,
                                           .kind = kind,
                                           .routine = routine,
                                           .site = site,
                                           .counters = take_counters(decoder, true)});
}

/* A parallel region begins with its fork, whose time is the runtime's. */
static bool enter_region(struct decoder *decoder, struct region_meaning meaning, uint32_t site,
                         int64_t now_ns)
{
    int64_t fork_ns = decoder->fork_ns;
    decoder->fork_ns = NO_TIME;
    bool forked =
        fork_ns != NO_TIME && fork_ns < now_ns &&
        decoder->load->trace->routines.items[meaning.routine].construct == CONSTRUCT_PARALLEL;
    if (decoder->open.count == MAX_NESTING)
        return FAIL(decoder->load->error, "%s nests regions deeper than the limit of %u",
                    decoder->path, MAX_NESTING);
    if (!ARRAY_PUSH(&decoder->open, meaning.kind == STEP_IDLE ? meaning.routine + 1 : 0))
        return FAIL_MEMORY(decoder->load->error);
    if (!end_wait(decoder, now_ns) ||
        (meaning.kind == STEP_ENTER &&
         !add_marker(decoder, STEP_ENTER, meaning.routine, site, forked ? fork_ns : now_ns)))
        return false;
    return forked
               ? add_step(decoder,
                          (struct step){.enter_ns = fork_ns, .leave_ns = now_ns, .kind = STEP_IDLE})
               : resume_wait(decoder, site, now_ns);
}

static bool leave_region(struct decoder *decoder, struct region_meaning meaning,
                         OTF2_AttributeList *attributes, int64_t now_ns)
{
    decoder->open.count -= decoder->open.count > 0;
    return end_wait(decoder, now_ns) &&
           (meaning.kind != STEP_ENTER || add_marker(decoder, STEP_LEAVE, meaning.routine,
                                                     site_of(decoder, attributes), now_ns)) &&
           resume_wait(decoder, 0, now_ns);
}

/* As opposed to a step as a whole. Inside a call a region is the library's business. */
static inline bool is_region(const struct region_meaning *meaning)
{
    return meaning->kind == STEP_ENTER || (meaning->kind == STEP_IDLE && meaning->routine);
}

static inline bool in_call(const struct decoder *decoder)
{
    return decoder->call_depth && !decoder->waits;
}

static inline const struct region_meaning *find_region(struct decoder *decoder,
                                                       OTF2_RegionRef region)
{
    uint32_t index = id_table_get(&decoder->layout->regions, region);
    if (index != NO_ID)
        return &decoder->layout->meanings.items[index];
    undefined(decoder, "region", region);
    return NULL;
}

static OTF2_CallbackCode on_enter(EVENT, OTF2_RegionRef region)
{
    struct decoder *decoder = context;
    int64_t now_ns = advance(decoder, ticks);
    const struct region_meaning *meaning = find_region(decoder, region);
    if (!meaning || decoder->off_since_ns != NO_TIME)
        return outcome(decoder, true);
    if (is_region(meaning))
        return outcome(decoder,
                       in_call(decoder) ||
                           enter_region(decoder, *meaning, site_of(decoder, attributes), now_ns));
    if (in_call(decoder)) {
        decoder->call_depth++;
        return outcome(decoder, true);
    }
    return outcome(decoder, end_wait(decoder, now_ns) &&
                                open_call(decoder, *meaning, site_of(decoder, attributes), now_ns));
}

static OTF2_CallbackCode on_leave(EVENT, OTF2_RegionRef region)
{
    struct decoder *decoder = context;
    int64_t now_ns = advance(decoder, ticks);
    const struct region_meaning *meaning = find_region(decoder, region);
    if (meaning && is_region(meaning))
        return outcome(decoder, in_call(decoder) || decoder->off_since_ns != NO_TIME ||
                                    leave_region(decoder, *meaning, attributes, now_ns));
    if (!meaning || !in_call(decoder))
        return outcome(decoder, true);
    if (decoder->call_depth == 1)
        return outcome(decoder, add_carried_op(decoder, attributes) &&
                                    close_call(decoder, now_ns) && resume_wait(decoder, 0, now_ns));
    decoder->call_depth--;
    return outcome(decoder, true);
}

static OTF2_CallbackCode on_flush(EVENT, OTF2_TimeStamp stop)
{
    struct decoder *decoder = context;
    int64_t now_ns = advance(decoder, ticks), stop_ns = layout_time_ns(decoder->layout, stop);
    if (decoder->off_since_ns != NO_TIME)
        return outcome(decoder, true);
    if (decoder->ours && !decoder->call_depth)
        return outcome(decoder,
                       add_step(decoder, (struct step){.enter_ns = now_ns,
                                                       .leave_ns = stop_ns,
                                                       .kind = STEP_FLUSH,
                                                       .counters = take_counters(decoder, true)}));
    bool spent = spend_any_flush(decoder, now_ns);
    decoder->flush = (struct interval){now_ns, MINIMUM(stop_ns, now_ns + MAX_SPAN_NS)};
    return outcome(decoder, spent);
}

static bool close_gap(struct decoder *decoder, int64_t now_ns)
{
    struct step gap = {.enter_ns = decoder->off_since_ns,
                       .leave_ns = now_ns,
                       .kind = STEP_OFF,
                       .counters = decoder->call.counters};
    decoder->off_since_ns = NO_TIME;
    decoder->flush.to_ns = decoder->flush.from_ns;
    return add_step(decoder, gap);
}

static OTF2_CallbackCode on_switch(EVENT, OTF2_MeasurementMode mode)
{
    struct decoder *decoder = context;
    int64_t now_ns = advance(decoder, ticks);
    bool is_off = decoder->off_since_ns != NO_TIME;
    if (mode == OTF2_MEASUREMENT_ON)
        return outcome(decoder, !is_off || (add_carried_op(decoder, attributes) &&
                                            close_gap(decoder, now_ns)));
    if (is_off)
        return outcome(decoder, true);
    bool closed =
        decoder->call_depth ? close_call(decoder, now_ns) : spend_any_flush(decoder, now_ns);
    decoder->call.counters = take_counters(decoder, true);
    decoder->off_since_ns = now_ns;
    return outcome(decoder, closed);
}

static OTF2_CallbackCode on_metric(EVENT, OTF2_MetricRef metric, uint8_t count,
                                   const OTF2_Type *types UNUSED, const OTF2_MetricValue *values)
{
    struct decoder *decoder = context;
    advance(decoder, ticks);
    uint32_t index = id_table_get(&decoder->layout->counter_sets, metric);
    if (index == NO_ID)
        return outcome(decoder, true);
    const struct counter_set *set = &decoder->layout->sets.items[index];
    for (unsigned i = 0; i < MINIMUM(count, set->size); i++) {
        if (set->counter_of_member[i] < MAX_COUNTERS) {
            decoder->reading[set->counter_of_member[i]] = values[i].unsigned_int;
            decoder->fresh_reading = true;
        }
    }
    return outcome(decoder, true);
}

/* These only mark how long the thread lived. */
static OTF2_CallbackCode on_sign_of_life(struct decoder *decoder, OTF2_TimeStamp ticks)
{
    advance(decoder, ticks);
    return outcome(decoder, true);
}

static OTF2_CallbackCode on_program_begin(EVENT, OTF2_StringRef name UNUSED, uint32_t count UNUSED,
                                          const OTF2_StringRef *arguments UNUSED)
{
    return on_sign_of_life(context, ticks);
}

static OTF2_CallbackCode on_program_end(EVENT, int64_t status UNUSED)
{
    return on_sign_of_life(context, ticks);
}

/* A location may serve one POSIX thread after another. */
static OTF2_CallbackCode on_thread_begin(EVENT, OTF2_CommRef contingent UNUSED,
                                         uint64_t sequence UNUSED)
{
    struct decoder *decoder = context;
    decoder->between_teams = false;
    return outcome(decoder, end_wait(decoder, advance(decoder, ticks)));
}

static OTF2_CallbackCode on_thread_end(EVENT, OTF2_CommRef contingent UNUSED,
                                       uint64_t sequence UNUSED)
{
    struct decoder *decoder = context;
    int64_t now_ns = advance(decoder, ticks);
    decoder->between_teams = !decoder->ours && decoder->load->thread->index > 0;
    return outcome(decoder, decoder->call_depth || decoder->off_since_ns != NO_TIME ||
                                resume_wait(decoder, 0, now_ns));
}

static OTF2_CallbackCode on_team(EVENT, OTF2_CommRef team UNUSED)
{
    struct decoder *decoder = context;
    int64_t now_ns = advance(decoder, ticks);
    return outcome(decoder, decoder->call_depth || decoder->off_since_ns != NO_TIME ||
                                resume_wait(decoder, 0, now_ns));
}

static OTF2_CallbackCode on_fork(EVENT, OTF2_Paradigm model UNUSED, uint32_t threads UNUSED)
{
    struct decoder *decoder = context;
    decoder->fork_ns = advance(decoder, ticks);
    return outcome(decoder, true);
}

OTF2_EvtReaderCallbacks *decoder_callbacks(void)
{
    OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
    if (!callbacks)
        return NULL;
    ON(Enter, on_enter);
    ON(Leave, on_leave);
    decoder_ops_register(callbacks);
    ON(BufferFlush, on_flush);
    ON(MeasurementOnOff, on_switch);
    ON(Metric, on_metric);
    ON(ProgramBegin, on_program_begin);
    ON(ProgramEnd, on_program_end);
    ON(ThreadBegin, on_thread_begin);
    ON(ThreadEnd, on_thread_end);
    ON(ThreadFork, on_fork);
    ON(ThreadTeamBegin, on_team);
    ON(ThreadTeamEnd, on_team);
    return callbacks;
}

bool decoder_finish(struct decoder *decoder)
{
    struct thread_load *load = decoder->load;
    ARRAY_FREE(&decoder->open);
    if (decoder->failed || !load->begun)
        return !decoder->failed;
    if (decoder->off_since_ns != NO_TIME)
        return close_gap(decoder, load->end_ns);
    if (decoder->call_depth)
        return close_call(decoder, load->end_ns);
    load->end_counters = take_counters(decoder, true);
    return spend_any_flush(decoder, load->end_ns);
}
