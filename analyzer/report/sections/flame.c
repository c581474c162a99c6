/* The flame graph: a box for each node of a call tree, as wide as its time, on top of its caller.
 */
#include "analyzer/report/chart.h"
#include "analyzer/report/sections/sections.h"
#include "analyzer/report/sections/widgets.h"
#include "analyzer/report/value.h"
#include "analyzer/results/profile.h"
#include "common/text.h"

enum { MOST_DEPTH = 48, MOST_BOXES = 800 };

struct box {
    const char *name;
    unsigned depth;
    double from_ns, time_ns;
};

struct flame {
    ARRAY(struct box) boxes; /* callers before what they call */
    double all_ns;
    double ends_ns[MOST_DEPTH + 1]; /* where the next box of each depth begins */
};

static void add_box(struct flame *flame, const char *name, unsigned depth, double time_ns)
{
    if (depth >= MOST_DEPTH)
        return;
    ARRAY_PUSH(&flame->boxes, (struct box){name, depth, flame->ends_ns[depth], time_ns});
    flame->ends_ns[depth + 1] = flame->ends_ns[depth];
    flame->ends_ns[depth] += time_ns;
}

/* The length of a path's first frame. The arguments of a C++ template can hold the separator. */
static size_t frame_length(const char *path)
{
    size_t length = 0;
    for (int open = 0; path[length] && (open > 0 || !text_starts(path + length, " > ")); length++)
        open += (path[length] == '<') - (path[length] == '>');
    return length;
}

static int by_path(const void *left, const void *right)
{
    return strcmp(((const struct box *)left)->name, ((const struct box *)right)->name);
}

/* Once the paths are sorted, those that begin alike follow each other. */
static void take_calls(struct page *page, const struct profile *profile, struct flame *flame)
{
    ARRAY(struct box) paths = {0};
    size_t open[MOST_DEPTH], open_count = 0; /* the boxes of the last path */
    FOR_EACH (const struct site_profile, site, &profile->sites)
        ARRAY_PUSH(&paths, (struct box){page_format(page, "%s > %s", site->path, site->call),
                                        .time_ns = site->time_ns});
    ARRAY_SORT(&paths, by_path);
    FOR_EACH (const struct box, path, &paths) {
        unsigned depth = 0;
        for (const char *at = path->name; *at && depth < MOST_DEPTH; depth++) {
            size_t length = frame_length(at);
            const char *name = page_format(page, "%.*s", (int)length, at);
            at += at[length] ? length + strlen(" > ") : length;
            if (depth >= open_count || flame->boxes.items[open[depth]].name != name) {
                open[depth] = flame->boxes.count;
                open_count = depth + 1;
                ARRAY_PUSH(&flame->boxes, (struct box){name, depth, flame->all_ns});
            }
            flame->boxes.items[open[depth]].time_ns += path->time_ns;
        }
        open_count = depth;
        flame->all_ns += path->time_ns;
    }
    ARRAY_FREE(&paths);
}

static void drop_narrow_boxes(struct flame *flame)
{
    double least_ns = flame->all_ns / 1000;
    do {
        size_t kept = 0;
        FOR_EACH (const struct box, box, &flame->boxes)
            if (box->time_ns >= least_ns)
                flame->boxes.items[kept++] = *box;
        flame->boxes.count = kept;
        least_ns *= 1.5;
    } while (flame->boxes.count > MOST_BOXES);
}

static unsigned colour_of(const char *name)
{
    static const unsigned colours[] = {0xF6B26B, 0xF9CB7C, 0xF4A17A, 0xFBD98B, 0xF2B899, 0xEFC463};
    return routine_sounds_like_mpi(name) ? 0xA9CBE8 : colours[text_hash(name) % COUNT_OF(colours)];
}

static void add_widget(struct page *page, const struct flame *flame, const char *caption)
{
    json_t *data = json_begin(), *boxes = json_array();
    FOR_EACH (const struct box, box, &flame->boxes)
        json_array_append_new(boxes,
                              json_pack("[oiffi]", json_text(page_shorten(page, box->name, 120)),
                                        (int)box->depth, box->from_ns / flame->all_ns,
                                        box->time_ns / flame->all_ns, (int)colour_of(box->name)));
    json_merge(data, json_pack("{so sf}", "boxes", boxes, "time", flame->all_ns));
    page_widget(page, "flame", data, caption);
}

static void add_plot(struct page *page, const struct flame *flame, const char *caption)
{
    const double letters = CHART_WIDE_PT / (0.7 * CHART_FONT_PT); /* in the whole width */
    unsigned levels = 0;
    FOR_EACH (const struct box, box, &flame->boxes)
        levels = MAXIMUM(levels, box->depth + 1);
    struct chart chart = {.page = page,
                          .wide = true,
                          .height_pt = 70 + 15.0 * levels,
                          .axes = {{"Share of the time", UNIT_SHARE, SCALE_TIGHT, 0, 1},
                                   {"", UNIT_COUNT, SCALE_TIGHT, 0, levels}}};
    ARRAY_PUSH(&chart.labels, (struct chart_label){NAN, 0, ""});
    FOR_EACH (const struct box, box, &flame->boxes) {
        double from = box->from_ns / flame->all_ns, share = box->time_ns / flame->all_ns;
        chart_series(&chart, NULL, colour_of(box->name), MARK_BOXES);
        CHART_ADD(&chart, from, box->depth + 0.04, from + share - 0.0008, box->depth + 0.96);
        if (share * letters >= 6)
            ARRAY_PUSH(
                &chart.labels,
                (struct chart_label){from, box->depth + 0.5,
                                     page_shorten(page, box->name, (size_t)(share * letters))});
    }
    chart_finish(&chart, "flame", caption);
}

void flame_picture(struct page *page, const struct profile *profile)
{
    const struct function_times *code = &profile->code;
    struct flame flame = {0};
    const char *what = "useful time by call path";
    FOR_EACH (const struct tree_row, row, &code->tree)
        add_box(&flame, row->name, row->depth, row->inclusive.time_ns);
    if (flame.boxes.count) {
        flame.all_ns = code->all.time_ns;
    } else {
        take_calls(page, profile, &flame);
        what = "time in MPI by call path (the trace has no call paths of computation)";
    }
    drop_narrow_boxes(&flame);
    if (flame.boxes.count && flame.all_ns > 0)
        (page->is_interactive ? add_widget : add_plot)(
            page, &flame,
            page_format(page,
                        "Flame graph of %s, %s over all ranks%s. A function stands on its caller.",
                        what, quantity_time(flame.all_ns / 1e9).text,
                        code->tree.count && code->from_samples
                            ? page_format(page, ", from %s samples",
                                          value_text(code->all.samples, UNIT_COUNT).text)
                            : ""));
    ARRAY_FREE(&flame.boxes);
}
