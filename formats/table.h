/* The table of trace formats: how each is named, recognised, read and written. */
#ifndef FORMATS_TABLE_H
#define FORMATS_TABLE_H

#include "common/staging.h"
#include "formats/model/derived.h"
#include "formats/model/partition.h"

/* A signature's offset that stands for any place in the text with which a file begins. */
#define ANY_OFFSET SIZE_MAX

/* Bytes by which a kind of file is recognised. Those of a gzipped file are decompressed first. */
struct signature {
    const char *bytes; /* NULL matches no file */
    size_t offset;
    enum { PLAIN_ONLY, GZIPPED_ONLY, PLAIN_OR_GZIPPED } compression;
};

/* Writes the file `name` and its side files, and moves them to the staging's destination. The trace
 * can afterwards only be freed. */
typedef bool trace_writer(struct trace *trace, const struct derived *derived,
                          const struct staging *staging, const char *name, struct error *error);

enum { MAX_ENDINGS = 2 };

struct trace_format {
    const char *name;                 /* as `poptrace info` shows it */
    const char *endings[MAX_ENDINGS]; /* they choose the writer, never the reader */

    partition_reader *read; /* fills an empty trace; NULL if the format is only written */
    struct signature signature;
    bool divisible;     /* each analysis process can read its own ranks: see partition_read */
    bool reads_folders; /* `read` also takes a folder, whose files with its ending are one run */

    bool shows_phases;                     /* its writer uses derived.phase_bursts */
    trace_writer *write;                   /* NULL if the format is only read */
    const char *side_endings[MAX_ENDINGS]; /* of what is written beside the file, with its stem */
    /* Refuses if writing under this stem would destroy files that are no trace. May be NULL. */
    bool (*check_replaceable)(const char *stem, struct error *error);
};

/* Ends with a row that has no name. */
extern const struct trace_format trace_formats[];

/* The format whose ending the path has, or NULL. `stem` gets the path without that ending. */
const struct trace_format *trace_format_by_ending(const char *path, char stem[PATH_MAX]);

struct format_list {
    char text[256];
};

/* ".poppack (pack), .otf2 (OTF2), ...": the formats that are read, or written, for a message. */
struct format_list trace_formats_list(bool to_write);

#endif
