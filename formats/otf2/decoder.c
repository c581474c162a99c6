#include "formats/otf2/decoder.h"

#include "common/text.h"
#include "formats/otf2/decoder_internal.h"

/* All its threads, the first too, only run tasks. */
static bool is_of_apex(const struct trace *trace)
{
    return text_starts(trace_text(trace, trace->notes[NOTE_PRODUCER]), "APEX");
}

void decoder_init(struct decoder *decoder, const struct definitions *definitions,
                  struct thread_load *load, const char *path, bool has_extensions)
{
    *decoder = (struct decoder){
        .definitions = definitions,
        .load = load,
        .path = path,
        .has_extensions = has_extensions,
        .off_since_ns = NO_TIME,
        .fork_ns = NO_TIME,
        .between_teams = !has_extensions && (load->thread->index > 0 || is_of_apex(load->trace)),
        .has_baseline = has_extensions};
}

/* Uses up the latest reading of the counters, at the end of a burst or of a call. Gives the burst's
 * counters, or NULL if it lacks a reading at either end. In poptrace's archives the totals grow
 * only in counted bursts, so there the previous reading is always a valid baseline. */
static inline const uint64_t *take_counters(struct decoder *decoder, bool ends_burst)
{
    if (!decoder->fresh_reading) {
        decoder->has_baseline = decoder->has_extensions;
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

/* Turns the pending buffer flush, up to `until_ns`, into a step, or into an op of the open call. A
 * flush has the timestamp of the event that filled the buffer, so it can reach into the calls and
 * bursts after that event, and is then emitted in parts. */
static bool emit_flush(struct decoder *decoder, int64_t until_ns)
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

static inline bool emit_any_flush(struct decoder *decoder, int64_t until_ns)
{
    return decoder->flush.from_ns >= decoder->flush.to_ns || emit_flush(decoder, until_ns);
}

static bool close_call(struct decoder *decoder, int64_t now_ns)
{
    if (!emit_any_flush(decoder, now_ns))
        return false;
    decoder->call_depth = 0;
    decoder->waits = false;
    decoder->call.leave_ns = now_ns;
    take_counters(decoder, false);
    return builder_step(&decoder->load->builder, &decoder->call, decoder->load->error);
}

static inline uint32_t site_of(const struct decoder *decoder, OTF2_AttributeList *attributes)
{
    struct extension_values extensions;
    read_extensions(decoder, attributes, &extensions);
    uint32_t site = has(&extensions, ATTRIBUTE_SITE)
                        ? id_table_get(&decoder->definitions->sites,
                                       GLOBAL(STRING, extensions.values[ATTRIBUTE_SITE].stringRef))
                        : 0;
    return site == NO_ID ? 0 : site;
}

static inline bool open_call(struct decoder *decoder, struct mapped_region mapped, uint32_t site,
                             int64_t now_ns)
{
    bool flushed = emit_any_flush(decoder, now_ns);
    decoder->call = (struct step){.enter_ns = now_ns,
                                  .kind = mapped.kind,
                                  .routine = mapped.routine,
                                  .site = site,
                                  .counters = take_counters(decoder, true)};
    decoder->call_depth = 1;
    return flushed;
}

static inline bool end_wait(struct decoder *decoder, int64_t now_ns)
{
    return !decoder->waits || close_call(decoder, now_ns);
}

/* Begins an idle step if the innermost open region is a wait, or if none is open and the thread is
 * between teams. Only the innermost counts, because OpenMP tasks run inside barriers. */
static inline bool resume_wait(struct decoder *decoder, uint32_t site, int64_t now_ns)
{
    uint32_t wait = decoder->open.count ? *ARRAY_LAST(&decoder->open) : decoder->between_teams;
    decoder->waits = wait > 0;
    return !wait || open_call(decoder, (struct mapped_region){wait - 1, STEP_IDLE}, site, now_ns);
}

static bool add_marker(struct decoder *decoder, enum step_kind kind, uint32_t routine,
                       uint32_t site, int64_t now_ns)
{
    return emit_any_flush(decoder, now_ns) &&
           add_step(decoder, (struct step){.enter_ns = now_ns,
                                           .leave_ns = now_ns,
                                           .kind = kind,
                                           .routine = routine,
                                           .site = site,
                                           .counters = take_counters(decoder, true)});
}

/* A parallel region is taken to begin at its ThreadFork event. The time from there to its Enter is
 * spent in the OpenMP runtime, and becomes an idle step. */
static bool enter_region(struct decoder *decoder, struct mapped_region mapped, uint32_t site,
                         int64_t now_ns)
{
    int64_t fork_ns = decoder->fork_ns;
    decoder->fork_ns = NO_TIME;
    bool forked =
        fork_ns != NO_TIME && fork_ns < now_ns &&
        decoder->load->trace->routines.items[mapped.routine].construct == CONSTRUCT_PARALLEL;
    if (decoder->open.count == MAX_NESTING)
        return FAIL(decoder->load->error, "%s nests regions deeper than the limit of %u",
                    decoder->path, MAX_NESTING);
    ARRAY_PUSH(&decoder->open, mapped.kind == STEP_IDLE ? mapped.routine + 1 : 0);
    if (!end_wait(decoder, now_ns) ||
        (mapped.kind == STEP_ENTER &&
         !add_marker(decoder, STEP_ENTER, mapped.routine, site, forked ? fork_ns : now_ns)))
        return false;
    return forked
               ? add_step(decoder,
                          (struct step){.enter_ns = fork_ns, .leave_ns = now_ns, .kind = STEP_IDLE})
               : resume_wait(decoder, site, now_ns);
}

static bool leave_region(struct decoder *decoder, struct mapped_region mapped,
                         OTF2_AttributeList *attributes, int64_t now_ns)
{
    decoder->open.count -= decoder->open.count > 0;
    return end_wait(decoder, now_ns) &&
           (mapped.kind != STEP_ENTER || add_marker(decoder, STEP_LEAVE, mapped.routine,
                                                    site_of(decoder, attributes), now_ns)) &&
           resume_wait(decoder, 0, now_ns);
}

/* True for user regions and waits, which can contain other steps. False for MPI calls and the like,
 * which are one step each: regions that begin and end inside those are ignored. */
static inline bool is_region(const struct mapped_region *mapped)
{
    return mapped->kind == STEP_ENTER || (mapped->kind == STEP_IDLE && mapped->routine);
}

static inline bool in_call(const struct decoder *decoder)
{
    return decoder->call_depth && !decoder->waits;
}

static inline const struct mapped_region *find_region(struct decoder *decoder,
                                                      OTF2_RegionRef region)
{
    uint32_t index = id_table_get(&decoder->definitions->regions, region);
    if (index != NO_ID)
        return &decoder->definitions->mapped_regions.items[index];
    skip_undefined(decoder, "region", region);
    return NULL;
}

static inline OTF2_CallbackCode enter(struct decoder *decoder, OTF2_TimeStamp ticks,
                                      OTF2_RegionRef region, uint32_t site)
{
    int64_t now_ns = advance(decoder, ticks);
    const struct mapped_region *mapped = find_region(decoder, region);
    if (!mapped || decoder->off_since_ns != NO_TIME)
        return outcome(decoder, true);
    if (is_region(mapped))
        return outcome(decoder, in_call(decoder) || enter_region(decoder, *mapped, site, now_ns));
    if (in_call(decoder)) {
        decoder->call_depth++;
        return outcome(decoder, true);
    }
    return outcome(decoder, end_wait(decoder, now_ns) && open_call(decoder, *mapped, site, now_ns));
}

static OTF2_CallbackCode on_enter(EVENT, OTF2_RegionRef region)
{
    struct decoder *decoder = context;
    return enter(decoder, ticks, GLOBAL(REGION, region), site_of(decoder, attributes));
}

static inline OTF2_CallbackCode leave(struct decoder *decoder, OTF2_TimeStamp ticks,
                                      OTF2_RegionRef region, OTF2_AttributeList *attributes)
{
    int64_t now_ns = advance(decoder, ticks);
    const struct mapped_region *mapped = find_region(decoder, region);
    if (mapped && is_region(mapped))
        return outcome(decoder, in_call(decoder) || decoder->off_since_ns != NO_TIME ||
                                    leave_region(decoder, *mapped, attributes, now_ns));
    if (!mapped || !in_call(decoder))
        return outcome(decoder, true);
    if (decoder->call_depth == 1)
        return outcome(decoder, add_carried_op(decoder, attributes) &&
                                    close_call(decoder, now_ns) && resume_wait(decoder, 0, now_ns));
    decoder->call_depth--;
    return outcome(decoder, true);
}

static OTF2_CallbackCode on_leave(EVENT, OTF2_RegionRef region)
{
    struct decoder *decoder = context;
    return leave(decoder, ticks, GLOBAL(REGION, region), attributes);
}

static OTF2_RegionRef region_of_context(const struct decoder *decoder, OTF2_CallingContextRef id)
{
    const struct raw_definition *found = raw_definitions_find(
        &decoder->definitions->raw, DEFINES_CONTEXT, GLOBAL(CALLING_CONTEXT, id));
    return found ? found->name : OTF2_UNDEFINED_REGION;
}

/* When Score-P unwinds or samples, this event and the next take the place of Enter and Leave. */
static OTF2_CallbackCode on_context_enter(EVENT, OTF2_CallingContextRef id,
                                          uint32_t distance UNUSED)
{
    struct decoder *decoder = context;
    uint32_t site = id_table_get(&decoder->definitions->contexts, GLOBAL(CALLING_CONTEXT, id));
    bool is_call = site != NO_ID && decoder->load->trace->tree.sites.items[site].makes_call;
    return enter(decoder, ticks, region_of_context(decoder, id), is_call ? site : 0);
}

static OTF2_CallbackCode on_context_leave(EVENT, OTF2_CallingContextRef id)
{
    return leave(context, ticks, region_of_context(context, id), attributes);
}

static OTF2_CallbackCode add_sample(struct decoder *decoder, OTF2_TimeStamp ticks, uint32_t site)
{
    int64_t now_ns = advance(decoder, ticks);
    if (site != NO_ID && !decoder->call_depth)
        encoder_sample(&decoder->load->builder.encoder, now_ns, site);
    return outcome(decoder, true);
}

static OTF2_CallbackCode on_context_sample(EVENT, OTF2_CallingContextRef id,
                                           uint32_t distance UNUSED,
                                           OTF2_InterruptGeneratorRef generator UNUSED)
{
    struct decoder *decoder = context;
    return add_sample(decoder, ticks,
                      id_table_get(&decoder->definitions->contexts, GLOBAL(CALLING_CONTEXT, id)));
}

/* Only poptrace's archives have strings that stand for sites, and there this event is a sample. */
static OTF2_CallbackCode on_string_parameter(EVENT, OTF2_ParameterRef parameter UNUSED,
                                             OTF2_StringRef value)
{
    struct decoder *decoder = context;
    return decoder->has_extensions
               ? add_sample(decoder, ticks,
                            id_table_get(&decoder->definitions->sites, GLOBAL(STRING, value)))
               : OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_flush(EVENT, OTF2_TimeStamp stop)
{
    struct decoder *decoder = context;
    int64_t now_ns = advance(decoder, ticks),
            stop_ns = definitions_time_ns(decoder->definitions, stop);
    if (decoder->off_since_ns != NO_TIME)
        return outcome(decoder, true);
    if (decoder->has_extensions && !decoder->call_depth)
        return outcome(decoder,
                       add_step(decoder, (struct step){.enter_ns = now_ns,
                                                       .leave_ns = stop_ns,
                                                       .kind = STEP_FLUSH,
                                                       .counters = take_counters(decoder, true)}));
    bool emitted = emit_any_flush(decoder, now_ns);
    decoder->flush = (struct interval){now_ns, MINIMUM(stop_ns, now_ns + MAX_SPAN_NS)};
    return outcome(decoder, emitted);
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
        decoder->call_depth ? close_call(decoder, now_ns) : emit_any_flush(decoder, now_ns);
    decoder->call.counters = take_counters(decoder, true);
    decoder->off_since_ns = now_ns;
    return outcome(decoder, closed);
}

static inline uint64_t count_of(OTF2_Type type, OTF2_MetricValue value, float scale)
{
    if (type != OTF2_TYPE_DOUBLE && scale == 1)
        return value.unsigned_int;
    double count =
        scale * (type == OTF2_TYPE_DOUBLE ? value.floating_point : (double)value.unsigned_int);
    return count > 0 ? (uint64_t)MINIMUM(count + 0.5, 0x1p63) : 0;
}

/* Without MPI, and in no archive of Score-P's or ours, a main thread that begins by taking samples
 * is taken to be one of a pool, as in APEX. */
static bool is_in_pool(const struct decoder *decoder)
{
    const struct trace *trace = decoder->load->trace;
    return !decoder->has_extensions && !decoder->load->alone &&
           !decoder->definitions->raw.of[DEFINES_RANK_ORDER].count &&
           !text_starts(trace_text(trace, trace->notes[NOTE_PRODUCER]), "Score-P");
}

static OTF2_CallbackCode on_metric(EVENT, OTF2_MetricRef metric, uint8_t count,
                                   const OTF2_Type *types, const OTF2_MetricValue *values)
{
    struct decoder *decoder = context;
    bool is_first = !decoder->load->begun;
    int64_t now_ns = advance(decoder, ticks);
    if (is_first && is_in_pool(decoder)) {
        decoder->between_teams = true;
        if (!resume_wait(decoder, 0, now_ns))
            return outcome(decoder, false);
    }
    uint32_t index = id_table_get(&decoder->definitions->counter_sets, GLOBAL(METRIC, metric));
    if (index == NO_ID)
        return outcome(decoder, true);
    const struct counter_set *set = &decoder->definitions->sets.items[index];
    for (unsigned i = 0; i < MINIMUM(count, set->size); i++) {
        const struct counter_member *member = &set->members[i];
        if (member->counter == MAX_COUNTERS)
            continue;
        uint64_t value = count_of(types[i], values[i], member->scale),
                 *reading = &decoder->reading[member->counter];
        if (member->timing == OTF2_METRIC_TIMING_NEXT) {
            *reading += decoder->announced[member->counter];
            decoder->announced[member->counter] = value;
        } else {
            *reading = value + (member->timing == OTF2_METRIC_TIMING_LAST ? *reading : 0);
        }
        decoder->fresh_reading = true;
    }
    return outcome(decoder, true);
}

/* This event and the next only show that the thread existed at that time. */
static OTF2_CallbackCode on_program_begin(EVENT, OTF2_StringRef name UNUSED, uint32_t count UNUSED,
                                          const OTF2_StringRef *arguments UNUSED)
{
    advance(context, ticks);
    return outcome(context, true);
}

static OTF2_CallbackCode on_program_end(EVENT, int64_t status UNUSED)
{
    advance(context, ticks);
    return outcome(context, true);
}

static OTF2_CallbackCode on_team(EVENT, OTF2_CommRef team UNUSED)
{
    struct decoder *decoder = context;
    int64_t now_ns = advance(decoder, ticks);
    return outcome(decoder, decoder->call_depth || decoder->off_since_ns != NO_TIME ||
                                resume_wait(decoder, 0, now_ns));
}

/* A location may serve one POSIX thread after another, and is idle between them. */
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
    decoder->between_teams = !decoder->has_extensions && decoder->load->thread->index > 0;
    return on_team(location, ticks, position, context, attributes, contingent);
}

static OTF2_CallbackCode on_fork(EVENT, OTF2_Paradigm model UNUSED, uint32_t threads UNUSED)
{
    struct decoder *decoder = context;
    decoder->fork_ns = advance(decoder, ticks);
    return outcome(decoder, true);
}

OTF2_EvtReaderCallbacks *decoder_callbacks(void)
{
    OTF2_EvtReaderCallbacks *callbacks = allocated(OTF2_EvtReaderCallbacks_New());
    ON(Enter, on_enter);
    ON(Leave, on_leave);
    ON(CallingContextEnter, on_context_enter);
    ON(CallingContextLeave, on_context_leave);
    ON(CallingContextSample, on_context_sample);
    ON(ParameterString, on_string_parameter);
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
    local_definitions_free(&decoder->local);
    if (decoder->failed || !load->begun)
        return !decoder->failed;
    if (decoder->off_since_ns != NO_TIME)
        return close_gap(decoder, load->end_ns);
    if (decoder->call_depth)
        return close_call(decoder, load->end_ns);
    load->end_counters = take_counters(decoder, true);
    return emit_any_flush(decoder, load->end_ns);
}
