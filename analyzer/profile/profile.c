/* Makes the profile from the sums of the ranks, or from the totals of a summary. */
#include "analyzer/profile/profile.h"

#include "analyzer/profile/rank_sums.h"
#include "formats/model/totals.h"

#include <math.h>

static int by_time(const void *left, const void *right)
{
    const struct call_profile *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns)
           : a->count != b->count   ? COMPARE(b->count, a->count)
                                    : strcmp(a->name, b->name);
}

static void name_calls(const struct trace *trace, struct profile *profile)
{
    for (size_t i = 0; i < profile->calls.count; i++)
        profile->calls.items[i].name = profile_keep(profile, names_text(&trace->routine_names, i));
    ARRAY_SORT(&profile->calls, by_time);
    while (profile->calls.count && ARRAY_LAST(&profile->calls)->count == 0)
        profile->calls.count--;
}

static void take_totals(const struct trace *trace, struct profile *profile)
{
    for (size_t i = 0; i < trace->totals->calls.count; i++) {
        const struct call_totals *call = &trace->totals->calls.items[i];
        if (!totals_call_is_in_window(trace, i))
            continue;
        profile->calls.items[i] =
            (struct call_profile){NULL, call->count, call->time_ns, call->bytes, call->sized};
        profile->mpi_ns += call->time_ns;
    }
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        const struct rank_totals *own = &trace->totals->ranks[rank];
        int64_t mpi_ns = own->span.to_ns - own->span.from_ns - own->off_ns - own->main.useful_ns -
                         own->main.idle_ns - own->main.io_ns;
        profile->ranks.items[rank] =
            (struct rank_profile){.mpi_ns = fmax((double)mpi_ns, 0),
                                  .io_ns = (double)(own->main.io_ns + own->workers.io_ns),
                                  .calls = NAN,
                                  .bytes = NAN};
    }
}

static void add_replayed(const struct profile_request *request, struct profile *profile)
{
    for (size_t i = 0; i < request->collectives.count; i++) {
        const struct collective_time *time = &request->collectives.items[i];
        profile->calls.items[i].instances = (double)time->instances;
        profile->calls.items[i].transfer_ns = (double)time->transfer_ns;
        profile->calls.items[i].waiting_ns = (double)time->waiting_ns;
    }
    FOR_EACH (struct call_profile, call, &profile->calls)
        call->waited_ns = request->waits ? 0 : NAN;
    for (size_t i = 0; request->waits && i < request->waits->sites.count; i++) {
        const struct keyed_time *site = &request->waits->sites.items[i];
        profile->calls.items[place_routine(site->a)].waited_ns += (double)site->time_ns;
    }
}

bool profile_make(const struct trace *trace, const struct profile_request *request,
                  struct profile *profile, struct error *error)
{
    size_t most_side = request->maps_ranks ? MOST_MAPPED_SIDE : MOST_MATRIX_SIDE;
    struct profile_sums sums = {profile,
                                .functions = function_tally_new(trace, request->maps_ranks)};
    *profile = (struct profile){.ranks_per_cell = (trace->ranks.count + most_side - 1) / most_side};
    profile->side = (trace->ranks.count + profile->ranks_per_cell - 1) / profile->ranks_per_cell;
    profile->matrix = allocate(profile->side * profile->side, sizeof *profile->matrix);
    ARRAY_EXTEND(&profile->calls, trace->routines.count);
    ARRAY_EXTEND(&profile->ranks, trace->ranks.count);
    ARRAY_EXTEND(&profile->files, trace->files.count);
    if (trace->totals) {
        take_totals(trace, profile);
        function_tally_take_totals(&sums.functions, profile);
    }
    bool made = trace->totals || (rank_sums_add(trace, request->focus, &sums, error) &&
                                  kernels_add(trace, request->focus, profile, error));
    add_replayed(request, profile);
    name_calls(trace, profile);
    files_finish(trace, profile);
    call_paths_finish(&sums.paths, trace, profile);
    site_tally_finish(&sums.sites, &sums.functions.attribution.tree, profile);
    function_tally_finish(&sums.functions, profile);
    return made;
}
