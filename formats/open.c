#include "formats/open.h"

#include "common/disk.h"
#include "common/files.h"
#include "common/mpi/processes.h"
#include "common/text.h"
#include "formats/finishing/finish.h"
#include "formats/journal/load.h"
#include "formats/model/device_work.h"
#include "formats/nsight/nsight.h"
#include "formats/pack/format.h"
#include "formats/table.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

/* A kind of file that is no trace, known by its content or its name, and what to tell the user. */
struct refusal {
    struct signature signature;
    const char *ending, *advice;
};

#define UTF16_ADVICE "this is UTF-16 text; a Paraver trace must be saved as ASCII or UTF-8"
#define LABELS_ADVICE "this goes with a Paraver trace; name the .prv or .prv.gz file"
#define REPORT_ADVICE                                                                              \
    "this is a report of Nsight Systems; export it first (nsys export --type sqlite FILE), and "   \
    "name the .sqlite file, or a folder with one for each rank"

/* Tried before the formats, as such a file may show a trace's signature too. */
static const struct refusal wrapped_traces[] = {
    {{"ustar", 257, PLAIN_OR_GZIPPED},
     NULL,
     "this is a tar archive; unpack it first (tar -xf), and name the trace inside"},
    {{"PK\3\4", 0, PLAIN_OR_GZIPPED},
     NULL,
     "this is a zip archive; unpack it first (unzip), and name the trace inside"},
    {{PACK_MAGIC, 0, GZIPPED_ONLY}, NULL, "this pack was gzipped; gunzip it first"},
    {{SQLITE_MAGIC, 0, GZIPPED_ONLY}, NULL, "this SQLite file was gzipped; gunzip it first"},
    {{"\xFF\xFE", 0, PLAIN_OR_GZIPPED}, NULL, UTF16_ADVICE},
    {{"\xFE\xFF", 0, PLAIN_OR_GZIPPED}, NULL, UTF16_ADVICE},
    {.advice = NULL},
};

/* Tried when no format has recognised the file. */
static const struct refusal parts_of_traces[] = {
    {{"\3\x42", 0, PLAIN_ONLY},
     NULL,
     "this is a part of an OTF2 archive; name its anchor file (.otf2) or the folder of that"},
    {.ending = ".poppack", .advice = "not a pack, or one whose first bytes are damaged"},
    {{"NVIDIA Tegra Profiler Report", 0, PLAIN_OR_GZIPPED}, ".nsys-rep", REPORT_ADVICE},
    {.ending = ".qdrep", .advice = REPORT_ADVICE},
    {.ending = NSIGHT_ENDING, .advice = "not an SQLite file, or one that is cut short or damaged"},
    {.ending = ".pcf", .advice = LABELS_ADVICE},
    {.ending = ".row", .advice = LABELS_ADVICE},
    {.advice = NULL},
};

/* The first bytes of a file, decompressed if it is gzipped. A zero byte follows them. */
struct file_start {
    char bytes[8192];
    size_t size;
    bool gzipped;
};

static bool read_start(const char *path, struct file_start *start, struct error *error)
{
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return FAIL(error, "%s", strerror(errno));
    *start = (struct file_start){0};
    int size = gzread(file, start->bytes, sizeof start->bytes - 1);
    start->gzipped = !gzdirect(file);
    start->size = size > 0 ? (size_t)size : 0;
    gzclose(file);
    if (size > 0)
        return true;
    return FAIL(error, "%s",
                start->gzipped ? "the gzip data is damaged or empty"
                : size         ? strerror(errno)
                               : "the file is empty");
}

static bool matches(const struct file_start *start, const struct signature *signature)
{
    if (!signature->bytes || signature->compression == (start->gzipped ? PLAIN_ONLY : GZIPPED_ONLY))
        return false;
    if (signature->offset == ANY_OFFSET)
        return strstr(start->bytes, signature->bytes) != NULL;
    size_t length = strlen(signature->bytes);
    return start->size >= signature->offset + length &&
           memcmp(start->bytes + signature->offset, signature->bytes, length) == 0;
}

static bool check_refusals(const struct refusal *refusals, const char *path,
                           const struct file_start *start, struct error *error)
{
    for (const struct refusal *row = refusals; row->advice; row++)
        if (matches(start, &row->signature) || (row->ending && text_ends(path, row->ending)))
            return FAIL(error, "%s", row->advice);
    return true;
}

static bool read_file(const char *path, struct trace *trace, struct error *error)
{
    struct file_start start;
    if (!read_start(path, &start, error) || !check_refusals(wrapped_traces, path, &start, error))
        return false;
    const struct trace_format *format = NULL;
    for (const struct trace_format *row = trace_formats; row->name; row++)
        format = matches(&start, &row->signature) ? row : format;
    if (!format)
        return check_refusals(parts_of_traces, path, &start, error) &&
               FAIL(error, "not a trace: poptrace reads %s", trace_formats_list(false).text);
    trace->format = format->name;
    return format->divisible ? partition_read(trace, format->read, path, error)
                             : format->read(path, trace, error);
}

static int has_trace_name(const struct dirent *entry)
{
    char stem[PATH_MAX];
    const struct trace_format *format = trace_format_by_ending(entry->d_name, stem);
    return format && format->read && entry->d_name[0] != '.';
}

static int is_nsight_report(const struct dirent *entry)
{
    return text_ends(entry->d_name, ".nsys-rep") || text_ends(entry->d_name, ".qdrep");
}

static void free_entries(struct dirent **entries, int count)
{
    for (int i = 0; i < count; i++)
        free(entries[i]);
    if (count >= 0)
        free(entries);
}

static bool refuse_folder_without_trace(const char *folder, struct error *error)
{
    struct dirent **entries = NULL;
    int reports = scandir(folder, &entries, is_nsight_report, NULL);
    free_entries(entries, reports);
    if (reports > 0)
        return FAIL(error, "the folder holds reports of Nsight Systems; export each of them first "
                           "(nsys export --type sqlite FILE)");
    return FAIL(error, "the folder holds no trace: poptrace reads journals, %s",
                trace_formats_list(false).text);
}

/* The format of all the files, if it takes them together as one run; or NULL. */
static const struct trace_format *format_of_run(struct dirent *const *entries, int count)
{
    char stem[PATH_MAX];
    const struct trace_format *format = trace_format_by_ending(entries[0]->d_name, stem);
    for (int i = 1; i < count; i++)
        if (trace_format_by_ending(entries[i]->d_name, stem) != format)
            return NULL;
    return format->reads_folders ? format : NULL;
}

static bool read_file_in(const char *folder, const char *name, struct trace *trace,
                         struct error *error)
{
    char path[PATH_MAX];
    if (!path_join(path, folder, name))
        return FAIL(error, "%s", strerror(errno));
    return read_file(path, trace, error) || FAIL_IN(error, "%s", name);
}

static bool read_only_trace(const char *folder, struct trace *trace, struct error *error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, has_trace_name, alphasort);
    if (count < 0)
        return FAIL(error, "%s", strerror(errno));
    const struct trace_format *format = count ? format_of_run(entries, count) : NULL;
    bool read;
    if (format) {
        trace->format = format->name;
        read = format->read(folder, trace, error);
    } else if (count > 1) {
        read = FAIL(error, "the folder holds %d traces (%s, %s%s); name the ones you mean", count,
                    entries[0]->d_name, entries[1]->d_name, count > 2 ? ", ..." : "");
    } else {
        read = count ? read_file_in(folder, entries[0]->d_name, trace, error)
                     : refuse_folder_without_trace(folder, error);
    }
    free_entries(entries, count);
    return read;
}

static bool is_unfinished(const char *folder)
{
    return folder_has_journals(folder) && !path_exists_in(folder, ARCHIVE_ANCHOR);
}

static bool read_journals(const char *folder, struct trace *trace, struct error *error)
{
    struct journal_scan scan;
    return journals_scan(folder, &scan, error) && journals_load(&scan, trace, error);
}

static bool read_folder(const char *folder, struct trace *trace, struct error *error)
{
    if (is_unfinished(folder)) {
        /* Turn the journals into an archive if they are meant for one, and otherwise read them as
         * they are. It is not tried while the job runs, nor if ranks are missing (`poptrace
         * recover` may yet add them from another folder), nor without room for an archive of their
         * plain size. */
        struct journal_scan scan;
        if (!journals_scan(folder, &scan, error))
            return false;
        if (scan.run.purpose == JOURNAL_COMPACT && !scan.live && process_count() > 1)
            return partition_read(trace, read_journals, folder, error);
        if (scan.run.purpose != JOURNAL_FOR_ARCHIVE || scan.live || scan.present < scan.run.ranks ||
            !disk_has_room(disk_of_path(folder), 1, scan.plain_bytes) ||
            finish_folder(folder, trace->storage.resources, NULL, error) != FINISH_DONE)
            return journals_load(&scan, trace, error);
    }
    return path_exists_in(folder, ARCHIVE_ANCHOR)
               ? read_file_in(folder, ARCHIVE_ANCHOR, trace, error)
               : read_only_trace(folder, trace, error);
}

static bool read_path(const char *given, struct trace *trace, struct error *error)
{
    char path[PATH_MAX];
    struct stat status;
    if (!TEXT_PRINT(path, "%s", given))
        return FAIL(error, "%s", strerror(ENAMETOOLONG));
    path_trim_slashes(path);
    char folder[PATH_MAX];
    path_folder(folder, path);
    if (strcmp(path_name(path), ARCHIVE_ANCHOR) == 0 && is_unfinished(folder))
        return read_folder(folder, trace, error);
    if (stat(path, &status) != 0)
        return FAIL(error, "%s", strerror(errno));
    if (S_ISDIR(status.st_mode))
        return read_folder(path, trace, error);
    return S_ISREG(status.st_mode) ? read_file(path, trace, error)
                                   : FAIL(error, "not a regular file or a folder");
}

static bool check_ranks(struct trace *trace, struct error *error)
{
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        if (rank_is_present(trace, rank))
            return true;
    const struct names *warnings = &trace->diagnostics.warnings;
    return FAIL(error, "no rank has events that can be read%s%s", warnings->count ? ": " : "",
                warnings->count ? names_text(warnings, 0) : "");
}

struct trace *trace_open(const char *path, struct resources resources, struct error *error)
{
    struct trace *trace = trace_create(resources);
    if (read_path(path, trace, error) && check_ranks(trace, error) &&
        work_from_tracks(trace, error))
        return trace;
    trace_free(trace);
    return NULL;
}
