/* The libFuzzer target. FUZZ_READER chooses the reader: the first word of a format's name in
 * formats/table.c, or "journal". A trace that the reader accepts is also matched and analysed. */

#include "analyzer/study/study.h"
#include "common/files.h"
#include "common/text.h"
#include "formats/journal/folder.h"
#include "formats/journal/load.h"
#include "formats/model/cursor.h"
#include "formats/table.h"

#include "tests/fuzz/plain_pack.h"

#include <stdio.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void store(const char *path, const uint8_t *data, size_t size)
{
    FILE *file = fopen(path, "we");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
}

/* Splits the input into these files, at each "<<next file>>". */
static void store_parts(const char *const *paths, size_t count, const uint8_t *data, size_t size)
{
    static const char separator[] = "<<next file>>";
    for (size_t i = 0; i < count; i++) {
        const uint8_t *found =
            i + 1 < count ? memmem(data, size, separator, strlen(separator)) : NULL;
        size_t length = found ? (size_t)(found - data) : size,
               next = found ? length + strlen(separator) : size;
        store(paths[i], data, length);
        data += next;
        size -= next;
    }
}

static bool read_input(const char *reader, const uint8_t *data, size_t size, struct trace *trace,
                       struct error *error)
{
    if (strcmp(reader, "journal") == 0) {
        struct journal_scan scan;
        folder_create("input/" JOURNAL_FOLDER);
        store_parts((const char *[]){"input/" JOURNAL_FOLDER "/0.journal",
                                     "input/" JOURNAL_FOLDER "/1.journal",
                                     "input/" JOURNAL_FOLDER "/0" LINES_EXTENSION},
                    3, data, size);
        return journals_scan("input", &scan, error) && journals_load(&scan, trace, error);
    }
    const struct trace_format *format = trace_formats;
    while (format->name && strncasecmp(format->name, reader, strlen(reader)) != 0)
        format++;
    if (!format->read)
        abort();
    char path[PATH_MAX], side[PATH_MAX];
    byte_array pack = {0};
    TEXT_PRINT(path, "input%s", format->endings[0]);
    if (strcmp(reader, "pack") == 0 && plain_pack_compress(data, size, &pack))
        store(path, pack.items, pack.count);
    else if (format->side_endings[0] && TEXT_PRINT(side, "input%s", format->side_endings[0]))
        store_parts((const char *[]){path, side}, 2, data, size);
    else
        store(path, data, size);
    ARRAY_FREE(&pack);
    trace->format = format->name;
    return format->read(path, trace, error);
}

/* The replay does not check ops, and only some invalid ones would crash it. So check them all. */
static void check_ops(const struct trace *trace, struct error *error)
{
    for (size_t i = 0; i < trace->threads.count; i++) {
        struct cursor cursor = cursor_open(trace, &trace->threads.items[i], error);
        while (cursor_next(&cursor))
            for (size_t op = 0; op < cursor.step.op_count; op++)
                if (!op_is_valid(trace, &cursor.step.ops[op]))
                    abort();
        cursor_close(&cursor);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *reader = getenv("FUZZ_READER");
    allocation_on_failure(abort);
    struct error error;
    struct study_request request = {
        .resources = {1 + size / 8 % 2, MIN_MEMORY_BYTES},
        .parts = size % 4 ? 0 : PART_TIMELINES | PART_FINDINGS | PART_PROFILE | PART_WAITS,
        .analysis.rules = {size % 8 == 1 ? RULES_DIMEMAS : RULES_CAUSAL, DEFAULT_EAGER_LIMIT_BYTES},
        .analysis.window.kind = size % 3 ? WINDOW_DEFAULT : WINDOW_AUTO,
        .phases.least_burst_ns = NO_TIME,
        .timeline = {.most_ranks = 4, .most_events = size % 16 ? 40 : 4000, .matches = true},
        .maps_ranks = true,
        .most_findings = 5,
        .takes_totals = true};
    char path[] = "input";
    struct study study = {.trace = trace_create(request.resources),
                          .path = allocated(strdup(path))};
    if (!reader)
        abort();
    if (read_input(reader, data, size, study.trace, &error)) {
        check_ops(study.trace, &error);
        study_run(&study, &request, (char *[]){path}, 1, &error);
    }
    study_free(&study);
    return 0;
}
