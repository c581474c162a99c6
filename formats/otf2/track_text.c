#include "formats/otf2/track_text.h"

#include <inttypes.h>
#include <stdio.h>

char *track_piece_text(const struct trace *trace, const struct track *track, size_t first,
                       int64_t origin_ns)
{
    char *text = NULL;
    size_t size;
    FILE *out = allocated(open_memstream(&text, &size));
    struct sample last = {origin_ns, 0};
    fprintf(out, "%u %zu", track->kind, first);
    for (size_t i = first; i < MINIMUM(track->samples.count, first + TRACK_PIECE_SAMPLES);
         last = track->samples.items[i++])
        fprintf(out, " %" PRId64 " %" PRId64, track->samples.items[i].time_ns - last.time_ns,
                track->samples.items[i].value - last.value);
    fprintf(out, ";%s", trace_text(trace, track->name));
    return allocated(fclose(out) == 0 ? text : NULL);
}

void track_piece_read(struct trace *trace, const struct definitions *definitions, int32_t rank,
                      const char *text)
{
    char *at;
    const char *name = strchr(text, ';');
    uint64_t kind = strtoull(text, &at, 10), first = strtoull(at, &at, 10), ticks = 0, value = 0;
    if (!name || kind >= TRACK_KINDS ||
        (first && (!trace->tracks.count || ARRAY_LAST(&trace->tracks)->samples.count != first)))
        return;
    struct track *track = first ? ARRAY_LAST(&trace->tracks)
                                : trace_add_track(trace, (enum track_kind)kind, rank, name + 1);
    for (const char *before = NULL; at < name && at != before;) {
        before = at;
        ticks += (uint64_t)strtoll(at, &at, 10);
        value += (uint64_t)strtoll(at, &at, 10);
        track_add(track, (struct sample){definitions_time_ns(definitions, ticks),
                                         (int64_t)MINIMUM(value, (uint64_t)MAX_TIME_NS)});
    }
}
