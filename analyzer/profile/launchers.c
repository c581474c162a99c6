#include "analyzer/profile/launchers.h"

#include "formats/model/cursor.h"
#include "formats/model/own_code.h"

struct launching_thread {
    const struct thread *thread; /* NULL if the rank has none with that index */
    struct cursor cursor;
    bool is_open, has_step; /* the second says that the cursor's step is still to be followed */
    id_array regions;       /* that are open */

    /* Of the outermost open call of the runtime, as that may call the driver. */
    size_t call_depth; /* its place in `regions` + 1, or 0 if there is none */
    uint32_t call_site;
    int64_t launch_ns; /* when it, or a call within it, was entered to launch work; or NO_TIME */
};

struct launchers launchers_open(const struct trace *trace, const uint32_t *next_threads,
                                int32_t rank, struct error *error)
{
    struct launchers launchers = {trace, error};
    uint32_t id = (uint32_t)rank;
    do {
        const struct thread *thread = &trace->threads.items[id];
        ARRAY_EXTEND(&launchers.threads, (size_t)thread->index + 1);
        launchers.threads.items[thread->index] =
            (struct launching_thread){thread, .launch_ns = NO_TIME};
    } while ((id = next_threads[id]));
    return launchers;
}

static void follow_step(struct launching_thread *host, const struct trace *trace)
{
    const struct step *step = &host->cursor.step;
    if (step->kind == STEP_ENTER) {
        unsigned call = trace->routines.items[step->routine].device_call;
        ARRAY_PUSH(&host->regions, step->routine);
        if (call && !host->call_depth) {
            host->call_depth = host->regions.count;
            host->call_site = step->site;
        }
        if (call && call != DEVICE_CALL_OTHER && call != DEVICE_CALL_WAIT)
            host->launch_ns = step->enter_ns;
    } else if (step->kind == STEP_LEAVE && host->regions.count &&
               host->regions.count-- == host->call_depth) {
        host->call_depth = host->call_site = 0;
        host->launch_ns = NO_TIME;
    }
}

/* The compiler launches a kernel through a function of the kernel's name, and stubs within that. */
static bool is_stub(const char *function, const char *kernel)
{
    return strcmp(function, kernel) == 0 || strstr(function, "__device_stub_") ||
           strstr(function, "cudaLaunch");
}

/* A region with the kernel's name may be the user's own, unless stubs show otherwise. */
static struct launcher without_stubs(const struct trace *trace, const struct device_work *work,
                                     struct launcher launcher)
{
    const struct call_tree *tree = &trace->tree;
    const char *kernel = names_text(&trace->routine_names, work->name);
    for (bool is_first = true;
         launcher.depth && is_stub(names_text(&trace->routine_names, launcher_region(launcher)),
                                   is_first ? "" : kernel);
         is_first = false)
        launcher.depth--;
    while (launcher.site &&
           is_stub(function_name_of(tree, site_function(tree, launcher.site)), kernel) &&
           tree->sites.items[launcher.site].parent)
        launcher.site = tree->sites.items[launcher.site].parent;
    launcher.site = site_beyond_wrappers(tree, launcher.site);
    return launcher;
}

struct launcher launchers_find(struct launchers *launchers, const struct device_work *work)
{
    if (work->launch_ns == NO_TIME || work->thread >= launchers->threads.count ||
        !launchers->threads.items[work->thread].thread)
        return without_stubs(launchers->trace, work, (struct launcher){.site = work->site});
    struct launching_thread *host = &launchers->threads.items[work->thread];
    if (!host->is_open) {
        host->cursor = cursor_open(launchers->trace, host->thread, launchers->error);
        host->has_step = cursor_next(&host->cursor);
        host->is_open = true;
    }
    /* It stops within the launching call, which may be left at the time when it is entered. */
    while (host->has_step && host->cursor.step.enter_ns <= work->launch_ns &&
           host->launch_ns != work->launch_ns) {
        follow_step(host, launchers->trace);
        host->has_step = cursor_next(&host->cursor);
    }
    size_t depth = host->call_depth ? host->call_depth - 1 : host->regions.count;
    struct launcher found = {host->call_depth ? host->regions.items[depth] : 0,
                             work->site ? work->site : host->call_site, host->regions.items, depth};
    return without_stubs(launchers->trace, work, found);
}

bool launchers_close(struct launchers *launchers)
{
    bool were_read = true;
    FOR_EACH (struct launching_thread, host, &launchers->threads) {
        were_read &= !host->is_open || cursor_close(&host->cursor);
        ARRAY_FREE(&host->regions);
    }
    ARRAY_FREE(&launchers->threads);
    return were_read;
}

bool launchers_list_work(const struct trace *trace, work_visitor *visit, void *context,
                         struct error *error)
{
    uint32_t *next_threads = trace_link_threads(trace);
    bool listed = true;
    for (int32_t rank = 0; listed && rank < (int32_t)trace->devices.ranks.count; rank++) {
        struct launchers launchers = launchers_open(trace, next_threads, rank, error);
        struct work_cursor cursor = work_cursor_open(trace, rank, error);
        while (work_next_launched(&cursor))
            visit(context, &cursor.work, launchers_find(&launchers, &cursor.work));
        listed = work_cursor_close(&cursor);
        listed &= launchers_close(&launchers);
    }
    free(next_threads);
    return listed;
}
