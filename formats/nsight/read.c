/* Takes the exports of a run through the stages that run.h describes. */
#include "formats/nsight/nsight.h"

#include "common/files.h"
#include "common/progress.h"
#include "common/text.h"
#include "formats/nsight/run.h"

#include <dirent.h>
#include <inttypes.h>

static int is_export(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && text_ends(entry->d_name, NSIGHT_ENDING);
}

/* In their natural order: rank9 comes before rank10. */
static bool list_files(struct nsight_run *run, const char *path, struct error *error)
{
    if (!path_is_folder(path))
        return ARRAY_PUSH(&run->files, (struct export_file){.path = allocated(strdup(path))});
    struct dirent **entries;
    int count = scandir(path, &entries, is_export, versionsort);
    if (count < 0)
        return FAIL(error, "%s", strerror(errno));
    for (int i = 0; i < count; i++) {
        ARRAY_PUSH(&run->files,
                   (struct export_file){.path = text_format("%s/%s", path, entries[i]->d_name)});
        free(entries[i]);
    }
    free(entries);
    return true;
}

static bool survey(struct file_scan *scan)
{
    scan->run->trace->size_bytes += scan->database->size_bytes;
    return survey_events(scan) && survey_session(scan) && communicators_survey(scan);
}

static bool sort_rows(struct file_scan *scan)
{
    return host_rows_scan(scan) && samples_scan(scan) && device_rows_scan(scan);
}

/* Only one file is open at a time. */
static bool scan_files(struct nsight_run *run, const char *path, bool (*take)(struct file_scan *),
                       struct error *error)
{
    for (uint32_t file = 0; file < run->files.count; file++) {
        const char *own_path = run->files.items[file].path;
        struct database database;
        struct file_scan scan = {.run = run, .file = file, .database = &database};
        bool read = database_open(&database, own_path, error) && database_load_strings(&database) &&
                    take(&scan);
        database_close(&database);
        map_free(&scan.routines);
        if (!read)
            return strcmp(own_path, path) != 0 && FAIL_IN(error, "%s", path_name(own_path));
        progress_add(1);
    }
    return true;
}

/* Receives without a source are harmless if they are from MPI_PROC_NULL, and then the others are as
 * many as the sends. */
static void check_messages(struct nsight_run *run)
{
    if (!run->no_messages && run->unpaired_exchanges)
        run->no_messages = "the export gives only one side of MPI_Sendrecv";
    if (!run->no_messages && run->open_receives && run->sends != run->receives)
        run->no_messages = "the export does not say what a receive from any source or tag got";
}

static void note_omissions(const struct nsight_run *run)
{
    struct trace *trace = run->trace;
    const char *reason = run->no_messages ? run->no_messages : run->no_collectives;
    bool calls_mpi = false, assumes_world = false;
    FOR_EACH (const struct process, process, &run->processes) {
        calls_mpi |= process->calls_mpi;
        assumes_world |= process->world_handle != NO_VALUE && !run->memberships.count;
    }
    if (!calls_mpi && trace->ranks.count > 1 && !reason) {
        reason = "the export has no MPI calls";
        trace_warn(trace, "the export has no MPI calls, so any time in MPI counts as computation; "
                          "record with nsys profile --trace=cuda,mpi,nvtx");
    } else if (reason && !run->is_partial) {
        trace_warn(trace, "serialization and transfer cannot be computed: %s", reason);
    } else if (assumes_world && !reason && trace->ranks.count > 1) {
        trace_warn(trace, "the export lists no communicators, so the only one that its calls use "
                          "is taken to be MPI_COMM_WORLD");
    }
    if (reason)
        trace_set_text(trace, &trace->notes[NOTE_NO_REPLAY], reason);
    if (run->shortened_ranges)
        trace_warn(trace,
                   "%" PRIu64 " NVTX range%s crossed another and had to be shortened, first %s",
                   run->shortened_ranges, plural(run->shortened_ranges),
                   names_text(&trace->routine_names, run->first_shortened));
    if (run->damaged_rows)
        TRACE_DAMAGE(trace, "%" PRIu64 " event%s with impossible times had to be left out",
                     run->damaged_rows, plural(run->damaged_rows));
}

static bool read_run(struct nsight_run *run, const char *path, struct error *error)
{
    struct trace *trace = run->trace;
    if (!list_files(run, path, error))
        return false;
    progress_stage("reading", 2 * run->files.count);
    if (!scan_files(run, path, survey, error) || !ranks_define(run, error))
        return false;
    communicators_define(run);
    /* Only calls are seen, so threads beside the main one may have slept between theirs. */
    trace->flags |= TRACE_MPI_ALONE;
    trace_set_text(trace, &trace->notes[NOTE_PRODUCER], "Nsight Systems");
    size_t buffer_bytes = trace_memory_share(trace) / 3;
    external_sort_init(&run->host, &trace->storage.store, trace->threads.count, buffer_bytes);
    external_sort_init(&run->samples, &trace->storage.store, trace->threads.count, buffer_bytes);
    external_sort_init(&run->launches, &trace->storage.store, trace->ranks.count, buffer_bytes);
    if (!scan_files(run, path, sort_rows, error))
        return false;
    check_messages(run);
    progress_stage("sorting", 0);
    if (!load_threads(trace, 1, nsight_read_thread, run, error) || !device_rows_store(run, error))
        return false;
    note_omissions(run);
    return true;
}

bool nsight_read(const char *path, struct trace *trace, struct error *error)
{
    struct nsight_run run = {.trace = trace};
    bool read = read_run(&run, path, error);
    external_sort_free(&run.host);
    external_sort_free(&run.samples);
    external_sort_free(&run.launches);
    FOR_EACH (struct export_file, file, &run.files)
        free(file->path);
    ARRAY_FREE(&run.files);
    ARRAY_FREE(&run.processes);
    ARRAY_FREE(&run.threads);
    ARRAY_FREE(&run.memberships);
    ARRAY_FREE(&run.lives);
    map_free(&run.process_of_id);
    map_free(&run.thread_of_id);
    return read;
}
