/* Timelines as the data that report.js draws. */
#include "analyzer/report/sections/sections.h"
#include "analyzer/report/text_buffer.h"

#include <stdio.h>

static void put_strip(FILE *out, const struct timeline *timeline, size_t stride, bool *used)
{
    fprintf(out, "{\"from\":%.9f,\"to\":%.9f,\"rows\":[", timeline->from_s, timeline->to_s);
    for (size_t row = 0; row < timeline->rows; row++) {
        const uint8_t *slices = timeline->row[row].slices;
        fputs(row ? ",\"" : "\"", out);
        for (size_t from = 0, count; from < TIMELINE_SLICES; from += count * stride) {
            for (count = 1; from + count * stride < TIMELINE_SLICES &&
                            slices[from + count * stride] == slices[from];)
                count++;
            used[slices[from]] = true;
            fprintf(out, count > 1 ? "%c%zu" : "%c", 'A' + slices[from], count);
        }
        fputc('"', out);
    }
    fputs("]}", out);
}

static void put_data(FILE *out, struct page *page, const struct run *run, size_t stride)
{
    const struct timeline *whole = &run->timelines->whole;
    bool used[ACTIVITY_COUNT] = {0}, hybrid = (double)whole->threads > run->values[METRIC_RANKS];
    double start_s = run->values[METRIC_WINDOW_START];
    fprintf(out, "{\"unit\":\"%s\",\"window\":[%.9f,%.9f],\"strips\":[", hybrid ? "Thread" : "Rank",
            start_s, start_s + (double)(run->focus.window.to_ns - run->focus.window.from_ns) / 1e9);
    put_strip(out, whole, stride, used);
    if (run->timelines->detail.rows) {
        fputc(',', out);
        put_strip(out, &run->timelines->detail, stride, used);
    }
    fputs("],\"labels\":[", out);
    for (size_t row = 0; row < whole->rows; row++)
        fprintf(out, hybrid ? "%s\"%d.%u\"" : "%s\"%d\"", row ? "," : "", whole->row[row].rank,
                whole->row[row].thread);
    fputs("],\"activities\":[", out);
    for (unsigned activity = 0; activity < ACTIVITY_COUNT; activity++) {
        const char *name = used[activity] ? activity_name(page, run->phases, activity) : NULL;
        fprintf(out, "%s[\"%s\",\"#%06X\"]", activity ? "," : "", name ? name : "",
                activity_colour(run->phases, activity));
    }
    fputs("]}", out);
}

void timelines_section(struct page *page)
{
    enum { RUNS_IN_FULL = 5 };
    for (size_t i = 0; i < page->series->count; i++) {
        const struct run *run = &page->series->items[i];
        if (!run->timelines)
            continue;
        const struct timeline *whole = &run->timelines->whole;
        struct text_buffer buffer;
        put_data(text_buffer_open(&buffer), page, run,
                 (page->series->count + RUNS_IN_FULL - 1) / RUNS_IN_FULL);
        page_turn_to(page, i);
        const char *sample =
            whole->rows < whole->threads
                ? page_format(page, "%zu of its %zu rows are shown. ", whole->rows, whole->threads)
                : "";
        const char *caption =
            page_format(page,
                        "What %s does over time. %sDrag to zoom. Where activities are too "
                        "short to draw, each gets its share of the stripes.",
                        title_of(page->series, i), sample);
        const char *data = page_keep(page, text_buffer_close(&buffer));
        page_add(page, BLOCK_TIMELINE, NULL, caption)->picture.data = data;
    }
    page->run = NO_RUN;
}
