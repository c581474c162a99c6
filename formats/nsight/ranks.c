/* Decides which processes of the exports are ranks, and in what order. Checks that they are of one
 * run, and puts them on one clock. */
#include "formats/nsight/run.h"

#include "common/files.h"
#include "common/text.h"

#include <inttypes.h>

#define SEVERAL_RUNS "the folder holds exports of different runs: "
#define ONE_RUN_EACH "; give each run a folder of its own, or name the files"

/* How far the clocks of two nodes may disagree. */
#define CLOCK_SLACK_NS INT64_C(10000000000)

struct candidate {
    int64_t mpi_rank;
    uint32_t file;
    uint64_t id;
    uint32_t process;
};

typedef ARRAY(struct candidate) candidate_list;

static const char *file_name(const struct nsight_run *run, uint32_t file)
{
    return path_name(run->files.items[file].path);
}

/* An export that was made with --ts-normalize counts from 1970 already. */
static int64_t clock_origin_ns(const struct export_file *file)
{
    return file->time.from_ns > MAX_SPAN_NS ? 0 : file->session_ns;
}

static bool has_date(const struct export_file *file)
{
    return file->session_ns || file->time.from_ns > MAX_SPAN_NS;
}

static bool align_clocks(struct nsight_run *run, bool numbered, struct error *error)
{
    bool dated = true;
    FOR_EACH (const struct export_file, file, &run->files)
        dated &= has_date(file);
    if (!dated && run->files.count > 1)
        trace_warn(run->trace, "not all exports say when their session began, so the ranks are "
                               "taken to have begun together");
    struct interval all = {INT64_MAX, INT64_MIN};
    int64_t last_start_ns = INT64_MIN, first_end_ns = INT64_MAX;
    uint32_t last = 0, first = 0;
    for (uint32_t i = 0; i < run->files.count; i++) {
        struct export_file *file = &run->files.items[i];
        file->shift_ns = dated ? clock_origin_ns(file) : 0;
        int64_t from_ns = file->time.from_ns + file->shift_ns,
                to_ns = file->time.to_ns + file->shift_ns,
                start_ns = file->session_ns ? MINIMUM(file->session_ns, from_ns) : from_ns;
        all = (struct interval){MINIMUM(all.from_ns, from_ns), MAXIMUM(all.to_ns, to_ns)};
        last = start_ns > last_start_ns ? i : last;
        first = to_ns < first_end_ns ? i : first;
        last_start_ns = MAXIMUM(last_start_ns, start_ns);
        first_end_ns = MINIMUM(first_end_ns, to_ns);
    }
    bool one_clock = run->files.items[first].node == run->files.items[last].node;
    if (dated && last_start_ns - first_end_ns > (numbered && !one_clock ? CLOCK_SLACK_NS : 0))
        return FAIL(error, SEVERAL_RUNS "%s ends before %s begins" ONE_RUN_EACH,
                    file_name(run, first), file_name(run, last));
    if (all.to_ns - all.from_ns > MAX_SPAN_NS)
        return FAIL(error, "its timestamps span more than a year");
    FOR_EACH (struct export_file, file, &run->files)
        file->shift_ns -= all.from_ns;
    return true;
}

/* A file may hold a launcher and its helpers too. Its processes of the highest standing count. */
static int standing(const struct process *process)
{
    return process->calls_mpi || process->mpi_rank >= 0 ? 2 : process->uses_device;
}

/* The processes of a file are adjacent. Gives the index after the last of them. */
static size_t choose_in_file(struct nsight_run *run, size_t first, candidate_list *chosen)
{
    struct process *processes = run->processes.items;
    uint32_t file = processes[first].file;
    size_t end = first, before = chosen->count;
    int highest = 0;
    for (; end < run->processes.count && processes[end].file == file; end++)
        highest = MAXIMUM(highest, standing(&processes[end]));
    for (size_t i = first; i < end; i++) {
        if (standing(&processes[i]) == highest)
            ARRAY_PUSH(chosen, (struct candidate){processes[i].mpi_rank, file, processes[i].id,
                                                  (uint32_t)i});
        else if (processes[i].uses_device)
            trace_warn(run->trace, "processes that use a device but do not call MPI are left out");
    }
    /* With several processes, the variables are those of their launcher. */
    struct export_file *export = &run->files.items[file];
    if (chosen->count - before > 1)
        export->launcher_ranks = 0;
    else if (chosen->count > before && ARRAY_LAST(chosen)->mpi_rank < 0)
        ARRAY_LAST(chosen)->mpi_rank = export->launcher_rank;
    return end;
}

static int by_rank(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->mpi_rank != b->mpi_rank ? COMPARE(a->mpi_rank, b->mpi_rank)
           : a->file != b->file       ? COMPARE(a->file, b->file)
                                      : COMPARE(a->id, b->id);
}

static bool check_one_run(struct nsight_run *run, const candidate_list *chosen, struct error *error)
{
    for (size_t i = 1; i < chosen->count; i++) {
        const struct candidate *a = &chosen->items[i - 1], *b = a + 1;
        const char *first = file_name(run, a->file), *second = file_name(run, b->file);
        int64_t ranks = run->files.items[a->file].launcher_ranks,
                other_ranks = run->files.items[b->file].launcher_ranks;
        bool twice = a->mpi_rank >= 0 && a->mpi_rank == b->mpi_rank;
        if (twice && a->file == b->file)
            return FAIL(error, "%s holds several MPI runs: two processes are rank %" PRId64, first,
                        a->mpi_rank);
        if (twice)
            return FAIL(error, SEVERAL_RUNS "both %s and %s have rank %" PRId64 ONE_RUN_EACH, first,
                        second, a->mpi_rank);
        if (ranks && other_ranks && ranks != other_ranks)
            return FAIL(error,
                        SEVERAL_RUNS "%s is of %" PRId64 " ranks, and %s of %" PRId64 ONE_RUN_EACH,
                        first, ranks, second, other_ranks);
        if (a->mpi_rank < 0 && b->mpi_rank >= 0 && a->file != b->file)
            return FAIL(error, SEVERAL_RUNS "%s is of an MPI run, and %s is not" ONE_RUN_EACH,
                        second, first);
    }
    return true;
}

static void note_missing_ranks(struct nsight_run *run, const candidate_list *chosen)
{
    int64_t least = MAXIMUM(run->known_ranks, ARRAY_LAST(chosen)->mpi_rank + 1);
    FOR_EACH (const struct export_file, file, &run->files)
        least = MAXIMUM(least, file->launcher_ranks);
    run->is_partial = least > (int64_t)chosen->count;
    if (!run->is_partial)
        return;
    char which[64];
    if (chosen->count == 1 && chosen->items[0].mpi_rank >= 0)
        TEXT_PRINT(which, "rank %" PRId64, chosen->items[0].mpi_rank);
    else
        TEXT_PRINT(which, "%zu rank%s", chosen->count, plural(chosen->count));
    TRACE_DAMAGE(run->trace,
                 "this is only %s of a run of %" PRId64 " or more, and the metrics leave out the "
                 "rest; put the exports of all ranks in one folder, and name that folder",
                 which, least);
    run->no_messages = run->no_collectives = "the exports of some ranks are missing";
}

/* The main thread is the first to call MPI, or else the one that calls the device most. */
static bool leads(const struct host_thread *thread, const struct host_thread *other)
{
    return thread->first_mpi_ns != other->first_mpi_ns ? thread->first_mpi_ns < other->first_mpi_ns
                                                       : thread->device_calls > other->device_calls;
}

static struct interval on_trace_clock(const struct nsight_run *run, const struct process *process,
                                      struct interval time)
{
    int64_t shift_ns = run->files.items[process->file].shift_ns;
    return (struct interval){time.from_ns + shift_ns, time.to_ns + shift_ns};
}

static bool define_threads(struct nsight_run *run, struct error *error)
{
    for (uint32_t i = 0; i < run->threads.count; i++) {
        uint32_t *main_thread = &run->processes.items[run->threads.items[i].process].main_thread;
        if (*main_thread == NO_ID ||
            leads(&run->threads.items[i], &run->threads.items[*main_thread]))
            *main_thread = i;
    }
    uint32_t *others = allocate(run->trace->ranks.count, sizeof *others);
    bool added = true;
    for (uint32_t i = 0; added && i < run->threads.count; i++) {
        struct host_thread *thread = &run->threads.items[i];
        const struct process *process = &run->processes.items[thread->process];
        if (process->rank < 0)
            continue;
        bool is_main = process->main_thread == i;
        thread->thread = is_main ? (uint32_t)process->rank : (uint32_t)run->trace->threads.count;
        if (is_main)
            continue;
        added = trace_add_thread(run->trace, process->rank, ++others[process->rank], error);
        ARRAY_PUSH(&run->lives, on_trace_clock(run, process, thread->time));
    }
    free(others);
    return added;
}

bool ranks_define(struct nsight_run *run, struct error *error)
{
    candidate_list chosen = {0};
    for (size_t i = 0; i < run->processes.count;)
        i = choose_in_file(run, i, &chosen);
    ARRAY_SORT(&chosen, by_rank);
    bool defined = trace_set_ranks(run->trace, chosen.count, error) && chosen.count &&
                   check_one_run(run, &chosen, error) &&
                   align_clocks(run, chosen.items[0].mpi_rank >= 0, error);
    for (size_t rank = 0; defined && rank < chosen.count; rank++) {
        struct process *process = &run->processes.items[chosen.items[rank].process];
        process->rank = (int32_t)rank;
        run->trace->ranks.items[rank].texts[TEXT_NODE] = run->files.items[process->file].node;
        ARRAY_PUSH(&run->lives, on_trace_clock(run, process, process->time));
    }
    if (defined)
        note_missing_ranks(run, &chosen);
    ARRAY_FREE(&chosen);
    return defined && define_threads(run, error);
}
