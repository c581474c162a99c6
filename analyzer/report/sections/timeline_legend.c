/* Gives each activity of a timeline its colour. */
#include "analyzer/report/chart.h"
#include "analyzer/report/sections/sections.h"
#include "analyzer/report/sections/timeline.h"
#include "analyzer/report/value.h"
#include "analyzer/results/phases.h"

enum { NAMED_CALLS = 18, NAMED_FUNCTIONS = 14, NAMED_KERNELS = 10, LENGTH_STEPS = 12 };

struct choosing {
    struct page *page;
    const struct run *run;
    enum colouring colouring;
    uint32_t *place_of_name;   /* by falling time, from 1; of the kind that is coloured by name */
    uint32_t *place_of_kernel; /* likewise; kernels are coloured by name in every colouring */
    unsigned least_bits, most_bits;
    bool knows_functions; /* not all are guessed */
};

struct ranked {
    uint32_t id;
    double key; /* the lowest comes first */
};

static int by_key(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->id, b->id);
}

/* By activity. The caller frees it. */
static double *total_times_ns(const struct timeline *timeline)
{
    const int64_t *bounds_ns = timeline->bounds_ns.items;
    double *times_ns = allocate(timeline->activities.count, sizeof *times_ns);
    FOR_EACH (const struct timeline_row, row, &timeline->rows)
        for (size_t slice = 0, i = 0; slice < row->slice_ends.count; slice++)
            for (; i < row->slice_ends.items[slice]; i++)
                times_ns[row->parts.items[i].activity] +=
                    row->parts.items[i].share * (double)(bounds_ns[slice + 1] - bounds_ns[slice]);
    return times_ns;
}

/* By text, the place of each name of that kind. The caller frees it. */
static uint32_t *rank_names(const struct timeline *timeline, enum activity_kind kind,
                            const double *times_ns)
{
    struct ranked *names = allocate(timeline->texts.count, sizeof *names);
    for (uint32_t name = 0; name < timeline->texts.count; name++)
        names[name].id = name;
    FOR_EACH (const struct activity, activity, &timeline->activities) {
        if (activity->kind != kind || !activity->name)
            continue;
        names[activity->name].key -= 1 + times_ns[activity - timeline->activities.items];
    }
    qsort(names, timeline->texts.count, sizeof *names, by_key);
    uint32_t *places = allocate(timeline->texts.count, sizeof(uint32_t));
    for (uint32_t place = 0; place < timeline->texts.count; place++)
        places[names[place].id] = names[place].key < 0 ? place + 1 : NO_ID;
    free(names);
    return places;
}

/* The shortest bursts, which together have a fiftieth of the time, get one colour. */
static void scale_lengths(struct choosing *choosing, const double *times_ns)
{
    const struct timeline *timeline = choosing->run->timeline;
    double by_bits[65] = {0}, all_ns = 0, below_ns = 0;
    for (size_t id = ACTIVITY_KINDS; id < timeline->activities.count; id++) {
        const struct activity *activity = &timeline->activities.items[id];
        if (activity->kind != ACTIVITY_COMPUTE)
            continue;
        by_bits[activity->length_bits] += times_ns[id];
        all_ns += times_ns[id];
        choosing->most_bits = MAXIMUM(choosing->most_bits, (unsigned)activity->length_bits);
    }
    while (choosing->least_bits < choosing->most_bits &&
           ((below_ns += by_bits[choosing->least_bits]) < all_ns / 50 ||
            choosing->least_bits + LENGTH_STEPS <= choosing->most_bits))
        choosing->least_bits++;
}

static struct legend_entry plain(const char *name, unsigned colour)
{
    return (struct legend_entry){name, colour, colour};
}

static struct legend_entry entry_of_length(const struct choosing *choosing, unsigned bits)
{
    bits = MAXIMUM(bits, choosing->least_bits);
    double share =
        (double)(bits - choosing->least_bits) / fmax(choosing->most_bits - choosing->least_bits, 1);
    struct quantity_text from = quantity_time(exp2(bits - 1.0) / 1e9),
                         to = quantity_time(exp2(bits) / 1e9);
    return (struct legend_entry){bits == choosing->least_bits
                                     ? page_format(choosing->page, "under %s", to.text)
                                     : page_format(choosing->page, "%s to %s", from.text, to.text),
                                 amount_colour(0.9 * share), amount_colour(0.8 - 0.8 * share)};
}

static struct legend_entry entry_of_function(const struct choosing *choosing,
                                             const struct activity *activity, uint32_t place)
{
    struct page *page = choosing->page;
    const char *name =
        page_shorten(page, names_text(&choosing->run->timeline->texts, activity->name), 48);
    unsigned colour = chart_colour(place);
    if (!activity->is_guess)
        return plain(name, colour);
    name = page_format(page, "%s (guessed)", name);
    return choosing->knows_functions
               ? (struct legend_entry){name, colour_between(colour, 0xFFFFFF, 0.45),
                                       colour_between(colour, 0, 0.35)}
               : plain(name, colour);
}

/* Kernels are green, dark and pale in turn, so that they stand apart from all that a host does. */
static struct legend_entry entry_of_kernel(const struct choosing *choosing, uint32_t name)
{
    static const unsigned greens[NAMED_KERNELS] = {0x1B7837, 0x8CD17D, 0x4D9221, 0xC5E384,
                                                   0x0B5D4E, 0x7FD8BE, 0x5B6B12, 0xA9C23F,
                                                   0x2F9C82, 0x3FBF5F};
    return plain(
        kernel_brief(choosing->page, names_text(&choosing->run->timeline->texts, name), 56),
        greens[choosing->place_of_kernel[name] - 1]);
}

/* Sets `*order`, within the activity's kind, if it has a colour of its own. */
static struct legend_entry entry_of(const struct choosing *choosing, uint32_t id, double *order)
{
    static const struct legend_entry kinds[ACTIVITY_KINDS] = {
        {"computation", 0xDCE6F0, 0x2E3A47},   {"MPI", 0xD0D0D0, 0x474D54},
        {"file I/O", 0x5A3A2A, 0xB98A6A},      {"idle", 0xF5EFE0, 0x2B2A22},
        {"recorder", 0x111111, 0xF0F0F0},      {"device runtime call", 0xA995D1, 0x8672B8},
        {"copy call", 0xF6C9C0, 0x7A4A45},     {"waiting for the device", 0xB2405F, 0xC4587A},
        {"other kernels", 0x7F9A83, 0x6C8570}, {"copy", 0xF0705A, 0xF58A76},
        {"memset", 0xF2D450, 0xF2D450}};
    const struct timeline *timeline = choosing->run->timeline;
    const struct activity *activity = &timeline->activities.items[id];
    uint32_t place = choosing->place_of_name[activity->name];
    bool by_call = choosing->colouring == BY_CALL;
    struct legend_entry other = {by_call ? "other MPI calls" : "other computation", 0x7D7468,
                                 0x9A9184};
    if (activity->kind == ACTIVITY_KERNEL &&
        choosing->place_of_kernel[activity->name] <= NAMED_KERNELS) {
        *order = choosing->place_of_kernel[activity->name];
        return entry_of_kernel(choosing, activity->name);
    }
    if (activity->kind != (by_call ? ACTIVITY_MPI : ACTIVITY_COMPUTE))
        return kinds[activity->kind];
    if (activity_is_mixed(id))
        return other;
    if (choosing->colouring == BY_LENGTH) {
        *order = activity->length_bits;
        return entry_of_length(choosing, activity->length_bits);
    }
    if (choosing->colouring == BY_PHASE && activity->label) {
        const struct phase *phase = &choosing->run->phases->items[activity->label - 1];
        *order = phase->id;
        return plain(page_shorten(choosing->page, phase_title(choosing->page, phase), 56),
                     chart_colour(phase->id));
    }
    if (choosing->colouring == BY_PHASE || place > (by_call ? NAMED_CALLS : NAMED_FUNCTIONS))
        return other;
    *order = place + 0.5 * activity->is_guess;
    return by_call ? plain(names_text(&timeline->texts, activity->name), chart_colour(place))
                   : entry_of_function(choosing, activity, place);
}

struct legend legend_make(struct page *page, const struct run *run, enum colouring colouring)
{
    enum { LAST_IN_KIND = 1 << 20 };
    const struct timeline *timeline = run->timeline;
    size_t count = timeline->activities.count;
    struct choosing choosing = {page, run, colouring};
    double *times_ns = total_times_ns(timeline);
    choosing.place_of_name =
        rank_names(timeline, colouring == BY_CALL ? ACTIVITY_MPI : ACTIVITY_COMPUTE, times_ns);
    choosing.place_of_kernel = rank_names(timeline, ACTIVITY_KERNEL, times_ns);
    FOR_EACH (const struct activity, activity, &timeline->activities)
        choosing.knows_functions |=
            activity->kind == ACTIVITY_COMPUTE && activity->name && !activity->is_guess;
    scale_lengths(&choosing, times_ns);
    struct ranked *order = allocate(count, sizeof *order);
    struct legend_entry *entries = allocate(count, sizeof *entries);
    for (uint32_t id = 0; id < count; id++) {
        order[id] = (struct ranked){id, LAST_IN_KIND - 1};
        entries[id] = entry_of(&choosing, id, &order[id].key);
        order[id].key += LAST_IN_KIND * timeline->activities.items[id].kind;
    }
    qsort(order, count, sizeof *order, by_key);
    struct legend legend = {.entry_of = allocate(count, sizeof *legend.entry_of)};
    for (size_t i = 0; i < count; i++) {
        const struct legend_entry *entry = &entries[order[i].id];
        if (!i || entry->colour != ARRAY_LAST(&legend.entries)->colour ||
            strcmp(entry->name, ARRAY_LAST(&legend.entries)->name) != 0)
            ARRAY_PUSH(&legend.entries, *entry);
        legend.entry_of[order[i].id] = (uint32_t)legend.entries.count - 1;
    }
    free(entries);
    free(order);
    free(times_ns);
    free(choosing.place_of_name);
    free(choosing.place_of_kernel);
    return legend;
}

void legend_free(struct legend *legend)
{
    ARRAY_FREE(&legend->entries);
    free(legend->entry_of);
}
