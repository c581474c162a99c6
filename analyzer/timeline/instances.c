#include "analyzer/timeline/instances.h"

#include <inttypes.h>

struct subjects subjects_of(const struct run *run)
{
    struct subjects subjects = {run->focus.window};
    subjects.count = run->findings ? MINIMUM(run->findings->count, (size_t)MOST_SUBJECTS) : 0;
    for (size_t i = 0; i < subjects.count; i++)
        subjects.items[i] = run->findings->items[i].exhibit.subject;
    return subjects;
}

void instance_search_add(struct instance_search *search, struct interval window,
                         struct interval time)
{
    int64_t inside_ns = overlap_ns(window, time.from_ns, time.to_ns),
            middle_ns = window.from_ns + interval_ns(window) / 2;
    if (!inside_ns)
        return;
    struct length_bin *bin = &search->bins[63 - __builtin_clzll((uint64_t)inside_ns)];
    if (!bin->time_ns ||
        imaxabs(time.from_ns - middle_ns) < imaxabs(bin->nearest.from_ns - middle_ns))
        bin->nearest = time;
    bin->time_ns += inside_ns;
    search->count++;
}

struct found_instance instance_search_end(const struct instance_search *search, uint64_t steps)
{
    struct found_instance found = {.count = search->count, .steps = steps};
    const struct length_bin *most = search->bins;
    for (const struct length_bin *bin = most; bin < search->bins + COUNT_OF(search->bins); bin++) {
        found.total_ns += bin->time_ns;
        most = bin->time_ns > most->time_ns ? bin : most;
    }
    found.time = most->nearest;
    return found;
}

void instance_keep(const struct making *making, const struct found_instance *found, uint32_t row,
                   struct exhibit *exhibit)
{
    enum { LEAST_STEPS = 12, LEAST_WORK_VIEW_NS = 500000 };
    const double margin = 1.1; /* on each side, in lengths of the instance */
    double window_ns = (double)interval_ns(making->run->focus.window),
           length_ns = (double)interval_ns(found->time), view_ns = (1 + 2 * margin) * length_ns;
    /* A call that is far shorter than the steps around it would get lost among them. */
    if (exhibit->subject.kind == SUBJECT_CALL)
        view_ns = fmax(view_ns, fmin(LEAST_STEPS * window_ns / (double)MAXIMUM(found->steps, 1),
                                     10 * length_ns));
    /* Short work is shown with the launches around it. */
    if (exhibit->subject.kind == SUBJECT_WORK)
        view_ns = fmax(view_ns, fmin(LEAST_WORK_VIEW_NS, 40 * length_ns));
    view_ns = fmax(view_ns, (double)exhibit->subject.repeats * window_ns / (double)found->count);
    int64_t side_ns = (int64_t)(view_ns - length_ns) / 2;
    exhibit->instance = interval_shifted(found->time, -making->trace->span.from_ns);
    exhibit->view = interval_within(
        (struct interval){exhibit->instance.from_ns - side_ns, exhibit->instance.to_ns + side_ns},
        making->timeline->span);
    exhibit->row = row;
}
