#include "formats/open.h"

#include "common/disk.h"
#include "common/files.h"
#include "common/text.h"
#include "formats/finishing/finish.h"
#include "formats/journal/load.h"
#include "formats/model/partition.h"
#include "formats/otf2/read.h"
#include "formats/pack/format.h"
#include "formats/pack/read.h"
#include "formats/paraver/read.h"
#include "formats/paraver/vocabulary.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define NOT_A_TRACE "not a trace: poptrace reads OTF2 archives, Paraver traces and its own packs"

/* The start of a file, inflated if it is gzipped. */
struct opening {
    char bytes[8192];
    size_t size;
    bool gzipped;
};

static bool take_sample(const char *path, struct opening *sample, struct error *error)
{
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return FAIL(error, "%s", strerror(errno));
    *sample = (struct opening){0};
    int size = gzread(file, sample->bytes, sizeof sample->bytes - 1);
    sample->gzipped = !gzdirect(file);
    sample->size = size > 0 ? (size_t)size : 0;
    gzclose(file);
    if (size > 0)
        return true;
    return FAIL(error, "%s",
                sample->gzipped ? "the gzip data is damaged or empty"
                : size          ? strerror(errno)
                                : "the file is empty");
}

static bool holds(const struct opening *sample, size_t offset, const char *magic)
{
    return sample->size >= offset + strlen(magic) &&
           memcmp(sample->bytes + offset, magic, strlen(magic)) == 0;
}

static bool read_file(const char *path, struct trace *trace, struct error *error)
{
    struct opening sample;
    if (!take_sample(path, &sample, error))
        return false;
    if (holds(&sample, 257, "ustar"))
        return FAIL(error,
                    "this is a tar archive; unpack it first (tar -xf), and name the trace inside");
    if (holds(&sample, 0, "PK\3\4"))
        return FAIL(error,
                    "this is a zip archive; unpack it first (unzip), and name the trace inside");
    if (holds(&sample, 0, PACK_MAGIC))
        return sample.gzipped ? FAIL(error, "this pack was gzipped; gunzip it first")
                              : partition_read(trace, pack_read, path, error);
    if (holds(&sample, 0, "\xFF\xFE") || holds(&sample, 0, "\xFE\xFF"))
        return FAIL(error, "this is UTF-16 text; a Paraver trace must be saved as ASCII or UTF-8");
    if (strstr(sample.bytes, PARAVER_MAGIC))
        return paraver_read(path, trace, error);
    if (holds(&sample, 2, "OTF2") && !sample.gzipped)
        return partition_read(trace, otf2_read, path, error);
    if (holds(&sample, 0, "\3\x42") && !sample.gzipped)
        return FAIL(error, "this is a part of an OTF2 archive; name its anchor file (.otf2) or the "
                           "folder of that");
    if (text_ends(path, ".poppack"))
        return FAIL(error, "not a pack, or one whose first bytes are damaged");
    if (text_ends(path, ".pcf") || text_ends(path, ".row"))
        return FAIL(error, "this goes with a Paraver trace; name the .prv or .prv.gz file");
    return FAIL(error, NOT_A_TRACE);
}

static int has_trace_name(const struct dirent *entry)
{
    static const char *const endings[] = {".otf2", ".prv", ".prv.gz", ".poppack"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends(entry->d_name, endings[i]) && entry->d_name[0] != '.')
            return true;
    return false;
}

static bool find_only_trace(const char *folder, char path[PATH_MAX], struct error *error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, has_trace_name, alphasort);
    if (count < 0)
        return FAIL(error, "%s", strerror(errno));
    bool found = count == 1 && path_join(path, folder, entries[0]->d_name);
    if (count > 1)
        error_set(error, "the folder holds %d traces (%s, %s%s); name the ones you mean", count,
                  entries[0]->d_name, entries[1]->d_name, count > 2 ? ", ..." : "");
    else if (!found)
        error_set(
            error,
            "the folder holds no trace (no .otf2, .prv, .prv.gz or .poppack file, and no journal)");
    while (count > 0)
        free(entries[--count]);
    free(entries);
    return found;
}

static bool is_unfinished(const char *folder)
{
    return folder_has_journals(folder) && !path_exists_in(folder, ARCHIVE_ANCHOR);
}

static bool read_folder(const char *folder, struct trace *trace, struct error *error)
{
    char path[PATH_MAX];
    if (is_unfinished(folder)) {
        /* Missing ranks may yet be joined in, so only a folder that has all of them is finished.
         * The archive takes about the room of the journals. */
        struct journal_scan scan;
        if (!journals_scan(folder, &scan, error))
            return false;
        if (scan.live || scan.present < scan.run.ranks ||
            !disk_has_room(disk_of_path(folder), 1, scan.size_bytes) ||
            finish_folder(folder, trace->storage.resources, NULL, error) != FINISH_DONE)
            return journals_load(&scan, trace, error);
    }
    bool found = path_exists_in(folder, ARCHIVE_ANCHOR) ? path_join(path, folder, ARCHIVE_ANCHOR)
                                                        : find_only_trace(folder, path, error);
    return found && (read_file(path, trace, error) || FAIL_IN(error, "%s", path_name(path)));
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
    return FAIL(error, "no rank has events that can be read%s%s",
                trace->diagnostics.warnings.count ? ": " : "",
                trace->diagnostics.warnings.count ? names_text(&trace->diagnostics.warnings, 0)
                                                  : "");
}

struct trace *trace_open(const char *path, struct resources resources, struct error *error)
{
    struct trace *trace = trace_create(resources);
    if (trace ? read_path(path, trace, error) && check_ranks(trace, error) : FAIL_MEMORY(error))
        return trace;
    trace_free(trace);
    return NULL;
}
