/* Adds up the work of the devices by its name, and by device. */
#include "analyzer/profile/launchers.h"
#include "analyzer/profile/profile.h"
#include "common/text.h"
#include "formats/model/site_text.h"
#include "formats/model/walk.h"

#include <math.h>

/* All work of one name that is launched from one place onto one device. */
struct work_sums {
    struct work_key {
        uint32_t name, kind, device;
        uint32_t site, region; /* the second only without the first */
    } key;
    double count, time_ns, longest_ns, bytes;
};

struct work_tally {
    ARRAY(struct work_sums) sums;
    struct names keys; /* in the same order */
};

static void tally_add(struct work_tally *tally, struct work_sums more)
{
    size_t index = names_add_bytes(&tally->keys, &more.key, sizeof more.key);
    ARRAY_EXTEND(&tally->sums, index + 1);
    struct work_sums *sums = &tally->sums.items[index];
    *sums = (struct work_sums){more.key, sums->count + more.count, sums->time_ns + more.time_ns,
                               fmax(sums->longest_ns, more.longest_ns), sums->bytes + more.bytes};
}

static void tally_free(struct work_tally *tally)
{
    ARRAY_FREE(&tally->sums);
    names_free(&tally->keys);
}

/* The state of a job. */
struct summing {
    const struct focus *focus;
    uint32_t *next_threads;
};

static void *start(const struct trace *trace, const void *focus)
{
    struct summing *summing = allocate(1, sizeof *summing);
    *summing = (struct summing){focus, trace_link_threads(trace)};
    return summing;
}

static void finish(void *state, byte_array *sums UNUSED)
{
    free(((struct summing *)state)->next_threads);
    free(state);
}

static bool is_in_focus(const struct focus *focus, struct launcher launcher)
{
    bool is = focus->region == NO_ID || focus->region == launcher.call;
    for (size_t i = 0; !is && i < launcher.depth; i++)
        is = launcher.regions[i] == focus->region;
    return is;
}

static bool sum_rank(void *state, const struct trace *trace, const struct thread *main_thread,
                     byte_array *sums, struct error *error)
{
    const struct summing *summing = state;
    struct interval window = summing->focus->window;
    struct work_tally tally = {0};
    struct launchers launchers =
        launchers_open(trace, summing->next_threads, main_thread->rank, error);
    struct work_cursor cursor = work_cursor_open(trace, main_thread->rank, error);
    const struct device_work *work = &cursor.work;
    while (work_next_launched(&cursor) && work_order_ns(work) < window.to_ns) {
        double time_ns = (double)overlap_ns(window, work->time.from_ns, work->time.to_ns);
        if (time_ns == 0 &&
            (work->time.from_ns < window.from_ns || work->time.from_ns >= window.to_ns))
            continue;
        struct launcher launcher = launchers_find(&launchers, work);
        struct work_key key = {work->name, work->kind,
                               trace->devices.streams.items[work->stream].device, launcher.site,
                               launcher.site ? 0 : launcher_region(launcher)};
        if (is_in_focus(summing->focus, launcher))
            tally_add(&tally, (struct work_sums){key, 1, time_ns, time_ns, (double)work->bytes});
    }
    BUFFER_PUT_ARRAY(sums, &tally.sums);
    tally_free(&tally);
    bool summed = work_cursor_close(&cursor);
    return launchers_close(&launchers) && summed;
}

struct merging {
    const struct trace *trace;
    struct profile *profile;
    struct work_tally places; /* over all devices */
    struct map kernel_index;  /* from a name and a kind to a place in profile->kernels + 1 */
    struct device_tally {
        struct map times_ns; /* by that place. It is freed after the last rank of the device */
        id_array ranks;
    } * devices;
};

static struct kernel_profile *kernel_of(struct merging *merging, struct work_key key)
{
    struct profile *profile = merging->profile;
    struct map_entry *known = map_place(&merging->kernel_index, key.name, key.kind);
    if (!known->value) {
        const char *name = names_text(&merging->trace->routine_names, key.name);
        ARRAY_PUSH(&profile->kernels,
                   (struct kernel_profile){profile_keep(profile, name), key.kind});
        map_fill(&merging->kernel_index, known, profile->kernels.count);
    }
    return &profile->kernels.items[known->value - 1];
}

static void merge(void *result, const struct thread *main_thread, const void *at)
{
    struct merging *merging = result;
    struct profile *profile = merging->profile;
    if (!main_thread)
        return;
    id_array used = {0};
    FOR_EACH_TAKEN (struct work_sums, more, &at) {
        struct kernel_profile *kernel = kernel_of(merging, more->key);
        struct device_profile *device = &profile->devices.items[more->key.device];
        kernel->count += more->count;
        kernel->time_ns += more->time_ns;
        kernel->longest_ns = fmax(kernel->longest_ns, more->longest_ns);
        kernel->bytes += more->bytes;
        profile->work_ns += more->time_ns;
        *(more->key.kind == WORK_KERNEL ? &device->kernels_ns : &device->copies_ns) +=
            more->time_ns;
        if (more->time_ns > 0) {
            struct map *times_ns = &merging->devices[more->key.device].times_ns;
            uint64_t index = (uint64_t)(kernel - profile->kernels.items);
            map_add(times_ns, index, 0, (uint64_t)fmin(more->time_ns, MAX_TIME_NS));
            kernel->most_ns = fmax(kernel->most_ns, (double)map_get(times_ns, index, 0));
            ARRAY_PUSH(&used, more->key.device);
        }
        struct work_sums place = *more;
        place.key.device = 0;
        tally_add(&merging->places, place);
    }
    FOR_EACH (const uint32_t, id, &used) {
        struct device_tally *device = &merging->devices[*id];
        if (*ARRAY_LAST(&device->ranks) == (uint32_t)main_thread->rank)
            map_free(&device->times_ns);
    }
    ARRAY_FREE(&used);
}

/* As in "0-3,8". The caller frees it. */
static char *ranks_text(const id_array *ranks)
{
    char *text = text_format("%s", "");
    for (size_t first = 0, last; first < ranks->count; first = last + 1) {
        for (last = first;
             last + 1 < ranks->count && ranks->items[last + 1] == ranks->items[last] + 1;)
            last++;
        char *longer = last > first
                           ? text_format("%s%s%u-%u", text, first ? "," : "", ranks->items[first],
                                         ranks->items[last])
                           : text_format("%s%s%u", text, first ? "," : "", ranks->items[first]);
        free(text);
        text = longer;
    }
    return text;
}

/* A device has the name that its first rank gives it. */
static void list_devices(struct merging *merging)
{
    const struct trace *trace = merging->trace;
    struct profile *profile = merging->profile;
    uint32_t *order = devices_streams_by_rank(trace);
    ARRAY_EXTEND(&profile->devices, device_count(&trace->devices));
    for (size_t i = 0; i < trace->devices.streams.count; i++) {
        const struct device_stream *stream = &trace->devices.streams.items[order[i]];
        struct device_profile *device = &profile->devices.items[stream->device];
        id_array *ranks = &merging->devices[stream->device].ranks;
        if (!ranks->count)
            *device = (struct device_profile){
                profile_keep(profile, trace_text(trace, stream->device_name)),
                profile_keep(profile, trace_text(trace, stream->model)),
                profile_keep(profile,
                             trace_text(trace, trace->ranks.items[stream->rank].texts[TEXT_NODE])),
                profile_keep(profile, trace_text(trace, stream->address)), .first_stream = i};
        if (!ranks->count || *ARRAY_LAST(ranks) != (uint32_t)stream->rank)
            ARRAY_PUSH(ranks, (uint32_t)stream->rank);
        device->streams++;
    }
    for (size_t id = 0; id < profile->devices.count; id++) {
        char *ranks = ranks_text(&merging->devices[id].ranks);
        profile->devices.items[id].ranks = profile_keep(profile, ranks);
        free(ranks);
    }
    free(order);
}

/* Gives each kernel the place that launches most of its time. */
static void name_places(struct merging *merging)
{
    const struct trace *trace = merging->trace;
    struct profile *profile = merging->profile;
    double *most_ns = allocate(profile->kernels.count, sizeof *most_ns);
    FOR_EACH (const struct work_sums, place, &merging->places.sums) {
        struct work_key key = place->key;
        struct kernel_profile *kernel = kernel_of(merging, key);
        double *own_ns = &most_ns[kernel - profile->kernels.items];
        if ((!key.site && !key.region) || (kernel->places++ && place->time_ns <= *own_ns))
            continue;
        *own_ns = place->time_ns;
        const char *region = profile_keep(profile, names_text(&trace->routine_names, key.region));
        char *path = site_path(&trace->tree, key.site);
        kernel->place =
            key.site ? profile_keep(profile, site_text(&trace->tree, key.site).text) : region;
        kernel->path = key.site ? profile_keep(profile, path) : region;
        free(path);
    }
    free(most_ns);
}

static int by_time(const void *left, const void *right)
{
    const struct kernel_profile *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns)
           : a->name != b->name     ? strcmp(a->name, b->name)
                                    : COMPARE(a->kind, b->kind);
}

static int by_first_stream(const void *a, const void *b)
{
    return COMPARE(((const struct device_profile *)a)->first_stream,
                   ((const struct device_profile *)b)->first_stream);
}

bool kernels_add(const struct trace *trace, const struct focus *focus, struct profile *profile,
                 struct error *error)
{
    static const struct walk walk = {"profiling",       .by_rank = true, .start = start,
                                     .visit = sum_rank, .merge = merge,  .finish = finish};
    if (!trace_has_devices(trace))
        return true;
    struct merging merging = {trace, profile,
                              .devices =
                                  allocate(device_count(&trace->devices), sizeof *merging.devices)};
    list_devices(&merging);
    bool added = walk_run(trace, &walk, focus, sizeof *focus, &merging, error);
    name_places(&merging);
    ARRAY_SORT(&profile->kernels, by_time);
    ARRAY_SORT(&profile->devices, by_first_stream);
    for (size_t id = 0; id < profile->devices.count; id++) {
        map_free(&merging.devices[id].times_ns);
        ARRAY_FREE(&merging.devices[id].ranks);
    }
    free(merging.devices);
    tally_free(&merging.places);
    map_free(&merging.kernel_index);
    return added;
}
