/* The libFuzzer targets. FUZZ_READER names the reader: paraver, pack or journal. Whatever it
 * accepts is linked and analysed too. */

#include "analyzer/study/study.h"
#include "common/files.h"
#include "formats/journal/folder.h"
#include "formats/journal/load.h"
#include "formats/model/cursor.h"
#include "formats/pack/read.h"
#include "formats/paraver/read.h"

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

/* An input of several files has this between them. */
static size_t first_part(const uint8_t *data, size_t size, size_t *next)
{
    static const char separator[] = "<<next file>>";
    const uint8_t *found = memmem(data, size, separator, strlen(separator));
    *next = found ? (size_t)(found - data) + strlen(separator) : size;
    return found ? (size_t)(found - data) : size;
}

static void store_two(const char *first, const char *second, const uint8_t *data, size_t size)
{
    size_t next;
    store(first, data, first_part(data, size, &next));
    store(second, data + next, size - next);
}

static bool read_input(const char *reader, const uint8_t *data, size_t size, struct trace *trace,
                       struct error *error)
{
    if (strcmp(reader, "paraver") == 0) {
        store_two("input.prv", "input.pcf", data, size);
        return paraver_read("input.prv", trace, error);
    }
    if (strcmp(reader, "pack") == 0) {
        byte_array pack = {0};
        bool made = plain_pack_compress(data, size, &pack);
        store("input.poppack", made ? pack.items : data, made ? pack.count : size);
        ARRAY_FREE(&pack);
        return pack_read("input.poppack", trace, error);
    }
    struct journal_scan scan;
    folder_create("input/" JOURNAL_FOLDER);
    store_two("input/" JOURNAL_FOLDER "/0.journal", "input/" JOURNAL_FOLDER "/1.journal", data,
              size);
    return journals_scan("input", &scan, error) && journals_load(&scan, trace, error);
}

/* The replay trusts every op, but trips over only some of the bad ones. */
static void check_ops(const struct trace *trace, struct error *error)
{
    for (size_t i = 0; i < trace->threads.count; i++) {
        struct cursor cursor;
        cursor_open(&cursor, trace, &trace->threads.items[i], error);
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
    struct error error;
    struct study_request request = {
        .parts = size % 4 ? 0 : PART_TIMELINES | PART_FINDINGS | PART_PROFILE | PART_WAITS,
        .analysis.rules = {size % 8 == 1 ? RULES_DIMEMAS : RULES_CAUSAL, DEFAULT_EAGER_LIMIT_BYTES},
        .analysis.window.kind = size % 3 ? WINDOW_DEFAULT : WINDOW_AUTO,
        .phases.least_burst_ns = NO_TIME,
        .most_findings = 5};
    char path[] = "input";
    struct study study = {.trace =
                              trace_create((struct resources){1 + size / 8 % 2, MIN_MEMORY_BYTES}),
                          .path = strdup(path)};
    if (!reader || !study.trace || !study.path)
        abort();
    if (read_input(reader, data, size, study.trace, &error)) {
        check_ops(study.trace, &error);
        study_run(&study, &request, (char *[]){path}, 1, &error);
    }
    study_free(&study);
    return 0;
}
