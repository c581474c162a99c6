#include "formats/model/definitions_codec.h"

#include <string.h>

/* Added to a time to make it positive, which leaves 0 for NO_TIME. */
#define TIME_BIAS (MAX_TIME_NS + 1)

/* Seven bits a byte, lowest first. */
void codec_put(byte_array *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        ARRAY_PUSH(out, (uint8_t)(number | 0x80));
    ARRAY_PUSH(out, (uint8_t)number);
}

uint64_t codec_get(struct codec_in *in, uint64_t limit)
{
    uint64_t number = 0;
    for (unsigned shift = 0; !in->failed && in->at < in->end && shift < 64; shift += 7) {
        number |= (uint64_t)(*in->at & 0x7F) << shift;
        if (*in->at++ >= 0x80)
            continue;
        if (number < limit)
            return number;
        break;
    }
    in->failed = true;
    return 0;
}

void codec_put_time(byte_array *out, int64_t time_ns)
{
    codec_put(out, time_ns == NO_TIME ? 0 : (uint64_t)(time_ns + TIME_BIAS));
}

int64_t codec_get_time(struct codec_in *in)
{
    uint64_t number = codec_get(in, 2 * (uint64_t)TIME_BIAS);
    return number ? (int64_t)number - TIME_BIAS : NO_TIME;
}

size_t codec_get_count(struct codec_in *in)
{
    return codec_get(in, (uint64_t)(in->end - in->at));
}

static void put_names(byte_array *out, const struct names *names, size_t first)
{
    codec_put(out, names->count - first);
    for (size_t i = first; i < names->count; i++)
        bytes_append(out, names_text(names, i), names_size(names, i) + 1);
}

static const char *get_text(struct codec_in *in)
{
    const uint8_t *text = in->at,
                  *zero = in->failed ? NULL : memchr(text, 0, (size_t)(in->end - text));
    in->failed = !zero;
    in->at = zero ? zero + 1 : in->at;
    return zero ? (const char *)text : "";
}

/* A repeated name is damage: it would get no id of its own, and all later ids would be off. */
static void get_names(struct codec_in *in, struct names *names)
{
    for (size_t left = codec_get_count(in); left > 0 && !in->failed; left--) {
        size_t expected = names->count;
        in->failed |= names_add(names, get_text(in)) != expected;
    }
}

static const char hex_digits[] = "0123456789abcdef";

void codec_to_hex(const uint8_t *bytes, size_t count, char *text)
{
    for (size_t i = 0; i < count; i++) {
        *text++ = hex_digits[bytes[i] >> 4];
        *text++ = hex_digits[bytes[i] & 15];
    }
    *text = '\0';
}

bool codec_from_hex(const char *text, byte_array *bytes)
{
    for (; text[0] && text[1]; text += 2) {
        const char *high = strchr(hex_digits, text[0]), *low = strchr(hex_digits, text[1]);
        if (!high || !low)
            return false;
        ARRAY_PUSH(bytes, (uint8_t)((high - hex_digits) << 4 | (low - hex_digits)));
    }
    return true;
}

void call_tree_put(byte_array *out, const struct call_tree *tree)
{
    put_names(out, &tree->names, 1);
    put_names(out, &tree->files, 1);
    codec_put(out, tree->functions.count - 1);
    for (size_t i = 1; i < tree->functions.count; i++) {
        codec_put(out, tree->functions.items[i].name);
        codec_put(out, tree->functions.items[i].file);
        codec_put(out, tree->functions.items[i].line);
    }
    codec_put(out, tree->frames.count - 1);
    for (size_t i = 1; i < tree->frames.count; i++) {
        codec_put(out, tree->frames.items[i].function);
        codec_put(out, tree->frames.items[i].file);
        codec_put(out, tree->frames.items[i].line);
        codec_put(out, tree->frames.items[i].address);
    }
    codec_put(out, tree->sites.count - 1);
    for (size_t i = 1; i < tree->sites.count; i++) {
        codec_put(out, tree->sites.items[i].parent);
        codec_put(out, 2 * (uint64_t)tree->sites.items[i].frame + tree->sites.items[i].makes_call);
    }
}

/* The length of a list that may end the input. */
static size_t get_last_count(struct codec_in *in)
{
    return codec_get(in, (uint64_t)(in->end - in->at) + 1);
}

void call_tree_get(struct codec_in *in, struct call_tree *tree)
{
    get_names(in, &tree->names);
    for (size_t id = 1, last = codec_get_count(in); id <= last && !in->failed; id++)
        in->failed |= call_tree_add_file(tree, get_text(in)) != id;
    for (size_t id = 1, last = codec_get_count(in); id <= last && !in->failed; id++) {
        struct tree_function function = {.name = (uint32_t)codec_get(in, tree->names.count)};
        function.file = (uint32_t)codec_get(in, tree->files.count);
        function.line = (uint32_t)codec_get(in, UINT64_C(1) << 32);
        in->failed |= call_tree_add_function(tree, function) != id;
    }
    for (size_t id = 1, last = codec_get_count(in); id <= last && !in->failed; id++) {
        struct tree_frame frame = {.function = (uint32_t)codec_get(in, tree->functions.count)};
        frame.file = (uint32_t)codec_get(in, tree->files.count);
        frame.line = (uint32_t)codec_get(in, UINT64_C(1) << 32);
        frame.address = codec_get(in, UINT64_MAX);
        in->failed |= call_tree_add_frame(tree, frame) != id;
    }
    for (size_t id = 1, last = get_last_count(in); id <= last && !in->failed; id++) {
        uint32_t parent = (uint32_t)codec_get(in, id);
        uint64_t frame = codec_get(in, 2 * tree->frames.count);
        uint32_t site = call_tree_add_site(tree, parent, (uint32_t)(frame / 2));
        in->failed |= site != id;
        call_tree_mark_call(tree, frame % 2 ? site : 0);
    }
}

/* Version 1 has a text for each call site. */
static void get_site_texts(struct codec_in *in, struct call_tree *tree)
{
    for (size_t id = 1, last = codec_get_count(in); id <= last && !in->failed; id++) {
        uint32_t site = call_tree_add_site(tree, 0, call_tree_add_text(tree, get_text(in)));
        in->failed |= call_tree_mark_call(tree, site) != id;
    }
}

static void put_comms(byte_array *out, const struct comms *comms)
{
    codec_put(out, comms->groups.count);
    FOR_EACH (const struct group, group, &comms->groups) {
        codec_put(out, group->size);
        for (uint32_t i = 0; i < group->size; i++)
            codec_put(out, (uint32_t)(group->ranks[i] - (i ? group->ranks[i - 1] : 0)));
    }
    codec_put(out, comms->count);
    for (size_t i = 0; i < comms->count; i++) {
        codec_put(out, comms->items[i].group + 1U);
        codec_put(out, comms->items[i].second + 1U);
        codec_put(out, comms->items[i].parent + 1U);
    }
}

static void get_comms(struct codec_in *in, struct comms *comms, size_t ranks)
{
    ARRAY(int32_t) members = {0};
    for (size_t id = 0, count = codec_get_count(in); id < count && !in->failed; id++) {
        uint32_t rank = 0;
        members.count = 0;
        for (size_t left = codec_get_count(in); left > 0 && !in->failed; left--) {
            rank += (uint32_t)codec_get(in, UINT64_C(1) << 32);
            in->failed |= rank >= ranks;
            ARRAY_PUSH(&members, (int32_t)rank);
        }
        in->failed = in->failed || comms_add_group(comms, members.items, members.count) != id;
    }
    ARRAY_FREE(&members);
    for (size_t id = 0, count = codec_get_count(in); id < count && !in->failed; id++) {
        struct comm comm;
        comm.group = (uint32_t)codec_get(in, comms->groups.count + 1) - 1;
        comm.second =
            (uint32_t)codec_get(in, comm.group == NO_ID ? 1 : comms->groups.count + 1) - 1;
        comm.parent = (uint32_t)codec_get(in, id + 1) - 1;
        comms_add(comms, comm);
    }
}

static void put_tracks(byte_array *out, const struct trace *trace)
{
    codec_put(out, trace->tracks.count);
    FOR_EACH (const struct track, track, &trace->tracks) {
        codec_put(out, track->kind);
        codec_put(out, (uint64_t)track->rank);
        codec_put(out, track->name);
        codec_put(out, track->samples.count);
        FOR_EACH (const struct sample, sample, &track->samples) {
            codec_put_time(out, sample->time_ns);
            codec_put(out, (uint64_t)sample->value);
        }
    }
}

/* Ignores tracks of a kind that only a later release knows. */
static void get_tracks(struct codec_in *in, struct trace *trace)
{
    for (size_t tracks = codec_get_count(in); tracks > 0 && !in->failed; tracks--) {
        struct track track = {.kind = (uint32_t)codec_get(in, UINT32_MAX)};
        track.rank = (int32_t)codec_get(in, trace->ranks.count);
        track.name = (uint32_t)codec_get(in, trace->texts.count);
        for (size_t left = get_last_count(in); left > 0 && !in->failed; left--) {
            struct sample sample = {codec_get_time(in), 0};
            sample.value = (int64_t)codec_get(in, (uint64_t)MAX_TIME_NS + 1);
            in->failed |= sample.time_ns == NO_TIME;
            track_add(&track, sample);
        }
        if (track.kind < TRACK_KINDS && !in->failed)
            ARRAY_PUSH(&trace->tracks, track);
        else
            ARRAY_FREE(&track.samples);
    }
}

static void put_streams(byte_array *out, const struct trace *trace)
{
    codec_put(out, trace->devices.streams.count);
    FOR_EACH (const struct device_stream, stream, &trace->devices.streams) {
        codec_put(out, (uint64_t)stream->rank);
        codec_put(out, stream->name);
        codec_put(out, stream->device_name);
        codec_put(out, stream->model);
        codec_put(out, stream->address);
    }
}

static void get_streams(struct codec_in *in, struct trace *trace)
{
    for (size_t left = codec_get_count(in); left > 0 && !in->failed; left--) {
        int32_t rank = (int32_t)codec_get(in, trace->ranks.count);
        const char *texts[4];
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            texts[i] = trace_text(trace, (uint32_t)codec_get(in, trace->texts.count));
        if (!in->failed)
            devices_add_stream(trace, rank,
                               (struct stream_description){texts[0], texts[1], texts[2], texts[3]});
    }
}

/* Notes, facts and texts are preceded by their number, because later releases may add some. A
 * reader ignores those that it does not know. */
void definitions_put(byte_array *out, const struct trace *trace)
{
    codec_put(out, trace->flags | TRACE_HAS_CALL_TREE |
                       (trace->tracks.count ? TRACE_HAS_TRACKS : 0) |
                       (trace->files.count ? TRACE_HAS_FILES : 0) |
                       (trace->devices.streams.count ? TRACE_HAS_STREAMS : 0));
    codec_put(out, trace->messages);
    codec_put(out, trace->unmatched_messages);
    codec_put_time(out, trace->span.from_ns);
    codec_put_time(out, trace->span.to_ns);
    put_names(out, &trace->routine_names, 1);
    call_tree_put(out, &trace->tree);
    put_names(out, &trace->texts, 1);
    put_names(out, &trace->counters, 0);
    put_names(out, &trace->diagnostics.warnings, 0);
    codec_put(out, NOTE_COUNT);
    for (size_t i = 0; i < NOTE_COUNT; i++)
        codec_put(out, trace->notes[i]);
    codec_put(out, trace->ranks.count);
    codec_put(out, FACT_COUNT);
    codec_put(out, TEXT_COUNT);
    FOR_EACH (const struct rank, rank, &trace->ranks) {
        for (size_t i = 0; i < FACT_COUNT; i++)
            codec_put(out, (uint64_t)rank->facts[i]);
        for (size_t i = 0; i < TEXT_COUNT; i++)
            codec_put(out, rank->texts[i]);
    }
    codec_put(out, trace->threads.count - trace->ranks.count);
    for (size_t i = trace->ranks.count; i < trace->threads.count; i++) {
        codec_put(out, (uint64_t)trace->threads.items[i].rank);
        codec_put(out, trace->threads.items[i].index);
    }
    put_comms(out, &trace->comms);
    codec_put(out, trace->world);
    if (trace->tracks.count)
        put_tracks(out, trace);
    if (trace->files.count)
        put_names(out, &trace->files, 0);
    if (trace->devices.streams.count)
        put_streams(out, trace);
}

static void get_text_ids(struct codec_in *in, const struct trace *trace, size_t stored,
                         uint32_t *ids, size_t known)
{
    for (size_t i = 0; i < stored && !in->failed; i++) {
        uint32_t id = (uint32_t)codec_get(in, trace->texts.count);
        if (i < known)
            ids[i] = id;
    }
}

static bool get_ranks(struct codec_in *in, struct trace *trace, struct error *error)
{
    size_t ranks = codec_get_count(in), facts = codec_get_count(in), texts = codec_get_count(in);
    if (in->failed)
        return true;
    if (!trace_set_ranks(trace, ranks, error))
        return false;
    FOR_EACH (struct rank, rank, &trace->ranks) {
        for (size_t i = 0; i < facts && !in->failed; i++) {
            int64_t fact = (int64_t)codec_get(in, (uint64_t)MAX_SPAN_NS + 1);
            if (i < FACT_COUNT)
                rank->facts[i] = fact;
        }
        get_text_ids(in, trace, texts, rank->texts, TEXT_COUNT);
    }
    size_t others = codec_get_count(in);
    if (!trace_admits_threads(trace, ranks + others, error))
        return false;
    for (size_t left = others; left > 0 && !in->failed; left--) {
        int32_t rank = (int32_t)codec_get(in, ranks);
        uint32_t index = (uint32_t)codec_get(in, MAX_THREADS);
        in->failed |= index == 0;
        if (!trace_add_thread(trace, rank, index, error))
            return false;
    }
    return true;
}

bool definitions_get(struct codec_in *in, struct trace *trace, struct error *error)
{
    trace->flags = (unsigned)codec_get(in, UINT32_MAX);
    trace->messages = codec_get(in, UINT64_MAX);
    trace->unmatched_messages = codec_get(in, UINT64_MAX);
    trace->span.from_ns = codec_get_time(in);
    trace->span.to_ns = codec_get_time(in);
    in->failed |= trace->span.from_ns == NO_TIME || trace->span.to_ns < trace->span.from_ns;
    for (size_t left = codec_get_count(in); left > 0 && !in->failed; left--) {
        size_t expected = trace->routines.count;
        in->failed |= trace_add_routine(trace, get_text(in)) != expected;
    }
    (trace->flags & TRACE_HAS_CALL_TREE ? call_tree_get : get_site_texts)(in, &trace->tree);
    get_names(in, &trace->texts);
    get_names(in, &trace->counters);
    get_names(in, &trace->diagnostics.warnings);
    in->failed |= trace->counters.count > MAX_COUNTERS;
    get_text_ids(in, trace, codec_get_count(in), trace->notes, NOTE_COUNT);
    if (!get_ranks(in, trace, error))
        return false;
    get_comms(in, &trace->comms, trace->ranks.count);
    trace->world = (uint32_t)codec_get(in, trace->comms.count);
    if (trace->flags & TRACE_HAS_TRACKS)
        get_tracks(in, trace);
    if (trace->flags & TRACE_HAS_FILES)
        get_names(in, &trace->files);
    if (trace->flags & TRACE_HAS_STREAMS)
        get_streams(in, trace);
    trace->flags &= ~TRACE_FLAGS_OF_FILES;
    return !in->failed || FAIL(error, "its definitions are damaged");
}
