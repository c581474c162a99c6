/* Packs a timeline for the viewer, within a number of bytes. browser/timeline_data.js unpacks it.
 * Texts, activities, paths, shapes and collectives are numbered anew as they are first used, so
 * that what is left out takes no room. */
#include "analyzer/report/sections/sections.h"
#include "analyzer/report/sections/timeline.h"
#include "analyzer/report/sections/widgets.h"
#include "analyzer/results/phases.h"

enum { LONGEST_TEXT = 300 };

/* A list of the packed data, and for each item of the timeline's own list its number there + 1. */
struct packed_list {
    byte_array text;
    uint32_t count, *numbers;
};

struct packing {
    struct page *page;
    const struct run *run;
    const struct timeline *timeline;
    const struct legend *legends;
    span_list held;
    size_t stride; /* so many slices become one; 0 if there are no sums */
    json_t *texts;
    uint32_t *text_numbers;
    struct packed_list activities, paths, shapes, collectives;
    int64_t last_entry_ns; /* of the last collective */
};

static uint32_t name_number(struct packing *packing, uint32_t id, bool is_kernel)
{
    if (!packing->text_numbers[id]) {
        const char *text = names_text(&packing->timeline->texts, id);
        json_array_append_new(packing->texts,
                              json_text(is_kernel
                                            ? kernel_brief(packing->page, text, KERNEL_BRIEF_BYTES)
                                            : page_shorten(packing->page, text, LONGEST_TEXT)));
        packing->text_numbers[id] = (uint32_t)json_array_size(packing->texts);
    }
    return packing->text_numbers[id] - 1;
}

static uint32_t text_number(struct packing *packing, uint32_t id)
{
    return name_number(packing, id, false);
}

static uint32_t activity_number(struct packing *packing, uint32_t id)
{
    struct packed_list *list = &packing->activities;
    const struct activity *activity = &packing->timeline->activities.items[id];
    if (list->numbers[id])
        return list->numbers[id] - 1;
    pack(&list->text, activity->kind);
    pack(&list->text, name_number(packing, activity->name, activity->kind == ACTIVITY_KERNEL));
    pack(&list->text, activity->label ? packing->run->phases->items[activity->label - 1].id : 0);
    pack(&list->text, activity->is_guess);
    for (size_t colouring = 0; colouring < COLOURINGS; colouring++)
        pack(&list->text, packing->legends[colouring].entry_of[id]);
    return (list->numbers[id] = ++list->count) - 1;
}

/* 0 stays the empty path. A parent is numbered after its child. */
static uint32_t path_number(struct packing *packing, uint32_t id)
{
    struct packed_list *list = &packing->paths;
    for (uint32_t at = id; at && !list->numbers[at];
         at = packing->timeline->paths.items[at].parent) {
        struct path_node node = packing->timeline->paths.items[at];
        list->numbers[at] = ++list->count;
        pack(&list->text, !node.parent                 ? 0
                          : list->numbers[node.parent] ? list->numbers[node.parent]
                                                       : list->count + 1);
        pack(&list->text, text_number(packing, node.text));
    }
    return list->numbers[id];
}

static uint32_t shape_number(struct packing *packing, uint32_t id)
{
    struct packed_list *list = &packing->shapes;
    if (list->numbers[id])
        return list->numbers[id] - 1;
    const struct event_shape *shape = timeline_shape(packing->timeline, id);
    pack(&list->text, activity_number(packing, shape->activity_id));
    pack(&list->text, path_number(packing, shape->path));
    pack(&list->text, shape->calls);
    pack(&list->text, shape->piece_flags);
    pack(&list->text, shape->transfer_count);
    for (size_t i = 0; i < MINIMUM(shape->transfer_count, (uint32_t)LISTED_TRANSFERS); i++) {
        const struct transfer *transfer = &shape->transfers[i];
        pack(&list->text, transfer->kind);
        pack_signed(&list->text,
                    transfer->kind == TRANSFER_FILE || transfer->kind == TRANSFER_LAUNCH
                        ? (int64_t)text_number(packing, (uint32_t)transfer->peer)
                        : transfer->peer);
        pack(&list->text, transfer->bytes);
    }
    return (list->numbers[id] = ++list->count) - 1;
}

/* From 1, like `id`. */
static uint32_t collective_number(struct packing *packing, uint32_t id)
{
    struct packed_list *list = &packing->collectives;
    const struct timeline_collective *collective = &packing->timeline->collectives.items[id - 1];
    if (list->numbers[id - 1])
        return list->numbers[id - 1];
    bool has_extent = collective->time.from_ns != NO_TIME;
    pack(&list->text, (uint64_t)collective->last_rank);
    pack(&list->text, collective->members);
    pack_signed(&list->text, collective->last_entry_ns - packing->last_entry_ns);
    pack(&list->text,
         has_extent ? (uint64_t)(collective->last_entry_ns - collective->time.from_ns) + 1 : 0);
    pack(&list->text,
         has_extent ? (uint64_t)(collective->time.to_ns - collective->last_entry_ns) : 0);
    packing->last_entry_ns = collective->last_entry_ns;
    return list->numbers[id - 1] = ++list->count;
}

static bool is_held(const struct packing *packing, struct interval time)
{
    return spans_meet(packing->held.items, packing->held.count, time);
}

/* The code of an event is its shape, and bits that say whether a gap and a collective follow. In a
 * stream, the time since the launch takes the place of the collective. */
static void pack_events(struct packing *packing, const struct timeline_row *row, byte_array *text)
{
    size_t count = 0;
    int64_t end_ns = 0, collective = 0;
    FOR_EACH (const struct timeline_event, event, &row->events)
        count += is_held(packing, event->time);
    pack(text, count);
    FOR_EACH (const struct timeline_event, event, &row->events) {
        if (!is_held(packing, event->time))
            continue;
        int64_t launch_ns =
            row->stream ? row->launches_ns.items[event - row->events.items] : NO_TIME;
        bool has_gap = event->time.from_ns != end_ns,
             has_link = event->collective || launch_ns != NO_TIME;
        pack(text,
             4 * (uint64_t)shape_number(packing, event->shape) + (has_link ? 2 : 0) + has_gap);
        if (has_gap)
            pack_signed(text, event->time.from_ns - end_ns);
        pack(text, (uint64_t)interval_ns(event->time));
        end_ns = event->time.to_ns;
        if (launch_ns != NO_TIME)
            pack_signed(text, event->time.from_ns - launch_ns);
        if (event->collective) {
            int64_t number = collective_number(packing, event->collective);
            pack_signed(text, number - collective);
            collective = number;
        }
    }
}

static void pack_links(const struct packing *packing, json_t *data)
{
    const struct timeline *timeline = packing->timeline;
    byte_array text = {0};
    int64_t last_ns = 0;
    FOR_EACH (const struct timeline_message, message, &timeline->messages) {
        struct interval time = message->time;
        if (!is_held(packing, (struct interval){MINIMUM(time.from_ns, message->receiver_entry_ns),
                                                time.to_ns}))
            continue;
        pack_signed(&text, time.from_ns - last_ns);
        pack_signed(&text, interval_ns(time));
        bool has_line = message->sender != NO_ID;
        pack(&text, 2 * (uint64_t)message->receiver + has_line);
        pack_signed(&text,
                    has_line ? (int64_t)message->sender - message->receiver : message->sender_rank);
        pack(&text, message->bytes);
        last_ns = time.from_ns;
    }
    json_set_packed(data, "messages", &text);
    bool is_whole = timeline->has_whole_path &&
                    (!packing->stride || timeline->critical.count <= FEW_CRITICAL_STRETCHES);
    last_ns = 0;
    FOR_EACH (const struct critical_stretch, stretch, &timeline->critical) {
        if (!is_whole && !is_held(packing, stretch->time))
            continue;
        pack_signed(&text, stretch->time.from_ns - last_ns);
        pack(&text, (uint64_t)interval_ns(stretch->time));
        pack(&text, stretch->row);
        last_ns = stretch->time.to_ns;
    }
    json_set_packed(data, "critical", &text);
    json_object_set_new(data, "hasWholePath", json_boolean(is_whole));
}

typedef ARRAY(struct slice_part) part_list;

static void add_part(part_list *parts, uint32_t activity, double share)
{
    size_t i = 0;
    while (i < parts->count && parts->items[i].activity != activity)
        i++;
    ARRAY_EXTEND(parts, i + 1);
    parts->items[i] = (struct slice_part){activity, parts->items[i].share + (float)share};
}

static int by_share(const void *left, const void *right)
{
    const struct slice_part *a = left, *b = right;
    return a->share != b->share ? COMPARE(b->share, a->share) : COMPARE(a->activity, b->activity);
}

/* Pairs of an activity and its percentage, and then a 0. The slighter parts go to the mixed
 * activities. */
static void pack_parts(struct packing *packing, part_list *parts, byte_array *text)
{
    size_t listed = packing->timeline->rows.count > 128 ? 4 : 8;
    ARRAY_SORT(parts, by_share);
    size_t count = parts->count;
    parts->count = MINIMUM(count, listed);
    for (size_t i = parts->count; i < count; i++) {
        struct slice_part part = parts->items[i];
        add_part(parts, packing->timeline->activities.items[part.activity].kind, part.share);
    }
    double sum = 0;
    FOR_EACH (const struct slice_part, part, parts) {
        long before = lround(100 * sum), percent = lround(100 * (sum += part->share)) - before;
        if (percent > 0) {
            pack(text, (uint64_t)percent);
            pack(text, activity_number(packing, part->activity));
        }
    }
    pack(text, 0);
    parts->count = 0;
}

/* Sums are shown by colour, so the long names of kernels that have none would only take room. */
static uint32_t summed_activity(const struct packing *packing, uint32_t id)
{
    const uint32_t *entry_of = packing->legends[BY_CALL].entry_of;
    return entry_of[id] == entry_of[ACTIVITY_KERNEL] ? ACTIVITY_KERNEL : id;
}

static void pack_sums(struct packing *packing, json_t *data)
{
    const struct timeline *timeline = packing->timeline;
    const int64_t *bounds_ns = timeline->bounds_ns.items;
    size_t slices = packing->stride ? timeline->bounds_ns.count - 1 : 0;
    byte_array text = {0};
    part_list parts = {0};
    for (size_t first = 0; first < slices; first += packing->stride)
        pack(&text,
             (uint64_t)(bounds_ns[MINIMUM(first + packing->stride, slices)] - bounds_ns[first]));
    json_set_packed(data, "slices", &text);
    FOR_EACH (const struct timeline_row, row, &timeline->rows) {
        for (size_t first = 0, i = 0; first < slices; first += packing->stride) {
            size_t end = MINIMUM(first + packing->stride, slices);
            for (size_t slice = first; slice < end; slice++)
                for (; i < row->slice_ends.items[slice]; i++)
                    add_part(&parts, summed_activity(packing, row->parts.items[i].activity),
                             row->parts.items[i].share *
                                 (double)(bounds_ns[slice + 1] - bounds_ns[slice]) /
                                 (double)(bounds_ns[end] - bounds_ns[first]));
            pack_parts(packing, &parts, &text);
        }
    }
    ARRAY_FREE(&parts);
    json_set_packed(data, "sums", &text);
}

static json_t *json_of_span(struct interval span)
{
    return json_pack("[II]", (json_int_t)span.from_ns, (json_int_t)span.to_ns);
}

static void describe(struct packing *packing, json_t *data)
{
    const struct timeline *timeline = packing->timeline;
    json_t *held = json_array(), *legends = json_array();
    struct interval typical = {0, 0};
    int64_t middle_ns = timeline->typical.from_ns + interval_ns(timeline->typical) / 2;
    FOR_EACH (const struct interval, span, &packing->held) {
        json_array_append_new(held, json_of_span(*span));
        if (span->from_ns <= middle_ns && middle_ns <= span->to_ns)
            typical = interval_within(timeline->typical, *span);
    }
    for (size_t colouring = 0; colouring < COLOURINGS; colouring++) {
        json_t *entries = json_array();
        FOR_EACH (const struct legend_entry, entry, &packing->legends[colouring].entries)
            json_array_append_new(entries, json_pack("[oii]", json_text(entry->name),
                                                     (int)entry->colour, (int)entry->on_dark));
        json_array_append_new(legends, entries);
    }
    json_merge(data,
               json_pack("{so so so so so sb sb}", "span", json_of_span(timeline->span), "window",
                         json_of_span(timeline->window), "typical", json_of_span(typical), "held",
                         held, "legends", legends, "hasMessages", timeline->has_messages, "hasLoop",
                         packing->run->loop.iterations > 0));
    byte_array text = {0};
    FOR_EACH (const struct timeline_row, row, &timeline->rows) {
        pack(&text, (uint64_t)row->rank);
        pack(&text, row->thread);
        pack(&text, text_number(packing, row->stream));
        pack(&text, text_number(packing, row->device));
        pack(&text, row->level);
    }
    json_set_packed(data, "rows", &text);
}

static struct packed_list list_for(size_t count)
{
    return (struct packed_list){.numbers = allocate(count, sizeof(uint32_t))};
}

static void finish_list(json_t *data, const char *key, struct packed_list *list)
{
    json_set_packed(data, key, &list->text);
    free(list->numbers);
}

/* With a stride, it holds `share` of each span that is worth it, and without one all events. */
static char *pack_all(struct page *page, const struct run *run, const struct legend *legends,
                      size_t stride, double share)
{
    const struct timeline *timeline = run->timeline;
    json_t *data = json_begin();
    struct packing packing = {page,
                              run,
                              timeline,
                              legends,
                              {0},
                              stride,
                              json_array(),
                              allocate(timeline->texts.count, sizeof(uint32_t)),
                              list_for(timeline->activities.count),
                              list_for(timeline->paths.count),
                              list_for(timeline->shapes.count),
                              list_for(timeline->collectives.count)};
    FOR_EACH (const struct interval, span, &timeline->spans) {
        int64_t cut_ns = (int64_t)ceil((1 - share) / 2 * (double)interval_ns(*span));
        ARRAY_PUSH(&packing.held,
                   stride ? (struct interval){span->from_ns + cut_ns, span->to_ns - cut_ns}
                          : timeline->span);
    }
    spans_join(&packing.held);
    text_number(&packing, 0);
    for (uint32_t mixed = 0; mixed < ACTIVITY_KINDS; mixed++)
        activity_number(&packing, mixed);
    describe(&packing, data);
    pack_sums(&packing, data);
    pack_links(&packing, data);
    byte_array text = {0};
    FOR_EACH (const struct timeline_row, row, &timeline->rows)
        pack_events(&packing, row, &text);
    json_set_packed(data, "events", &text);
    finish_list(data, "activities", &packing.activities);
    finish_list(data, "paths", &packing.paths);
    finish_list(data, "shapes", &packing.shapes);
    finish_list(data, "collectives", &packing.collectives);
    json_object_set_new(data, "texts", packing.texts);
    free(packing.text_numbers);
    ARRAY_FREE(&packing.held);
    return json_end(data);
}

/* The sums get up to half of the room, and the events what they leave. */
static char *pack_in_part(struct page *page, const struct run *run, const struct legend *legends,
                          size_t most_bytes)
{
    enum { MOST_TRIES = 6 };
    size_t stride = 1, slices = run->timeline->bounds_ns.count - 1;
    char *sums = pack_all(page, run, legends, stride, 0);
    while (strlen(sums) > most_bytes / 2 && stride < slices) {
        stride = MAXIMUM(stride + 1, stride * strlen(sums) / (most_bytes / 2 + 1));
        free(sums);
        sums = pack_all(page, run, legends, stride, 0);
    }
    double share = 1, sums_bytes = (double)strlen(sums);
    for (size_t try = 0; try < MOST_TRIES && sums_bytes < (double)most_bytes; try++) {
        char *both = pack_all(page, run, legends, stride, share);
        double bytes = (double)strlen(both);
        if (bytes <= (double)most_bytes) {
            free(sums);
            return both;
        }
        free(both);
        share *= 0.85 * ((double)most_bytes - sums_bytes) / (bytes - sums_bytes);
    }
    return sums;
}

char *timeline_data(struct page *page, const struct run *run, size_t most_bytes)
{
    struct legend legends[COLOURINGS];
    for (enum colouring colouring = 0; colouring < COLOURINGS; colouring++)
        legends[colouring] = legend_make(page, run, colouring);
    char *data = run->timeline->holds_all ? pack_all(page, run, legends, 0, 1) : NULL;
    if (!data || strlen(data) > most_bytes) {
        free(data);
        data = pack_in_part(page, run, legends, most_bytes);
    }
    for (size_t colouring = 0; colouring < COLOURINGS; colouring++)
        legend_free(&legends[colouring]);
    return data;
}
