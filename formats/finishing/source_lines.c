#include "formats/finishing/source_lines.h"

#include "common/text.h"
#include "formats/journal/sites.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

struct looking {
    struct symbols *symbols;
    byte_array *file;
};

/* Whether it was new. */
static bool look_up(const struct looking *looking, const struct code_address *code)
{
    bool is_new;
    const char *text = symbols_describe(looking->symbols, code, &is_new);
    uint64_t module_key = symbols_module_key(looking->symbols, code->module);
    if (is_new) {
        lines_file_append(looking->file, module_key, code_key(code), text);
        stored_lines_add(&looking->symbols->stored, module_key, code_key(code), text);
    }
    return is_new;
}

/* Its function is stored too, to name the addresses in it that are not. */
static void look_up_site(void *context, const struct journal_site *site)
{
    struct code_address function = code_function(&site->code);
    if (!site->text && look_up(context, &site->code))
        look_up(context, &function);
}

/* Appends to `file` the sites that symbols->stored lacks, and adds them there. */
static void look_up_sites(const struct journal *journal, struct symbols *symbols, byte_array *file)
{
    journal_visit_sites(journal, symbols, look_up_site, &(struct looking){symbols, file});
}

bool source_lines_write_of_rank(const char *folder, uint32_t rank, int fd, struct error *error)
{
    char path[PATH_MAX];
    struct journal journal;
    struct symbols symbols = {0};
    byte_array file = {0};
    folder_rank_path(path, folder, rank, JOURNAL_EXTENSION);
    bool opened = journal_open(&journal, path, error);
    if (opened)
        look_up_sites(&journal, &symbols, &file);
    bool written = opened && (file_write_at(fd, file.items, file.count, 0) ||
                              FAIL_ERRNO(error, "cannot store source lines in %s", folder));
    journal_close(&journal);
    symbols_free(&symbols);
    ARRAY_FREE(&file);
    return written;
}

/* A file that has the name already was cut short, or it would have given these entries. */
static bool store(const char *folder, const byte_array *file, struct error *error)
{
    if (!file->count)
        return true;
    uint64_t hash = bytes_hash(file->items, file->count);
    int fd = folder_create_lines(folder, hash);
    while (fd < 0 && errno == EEXIST)
        fd = folder_create_lines(folder, ++hash);
    bool stored = fd >= 0 && file_write_at(fd, file->items, file->count, 0);
    if (fd >= 0 && close(fd) != 0)
        stored = false;
    return stored || FAIL_ERRNO(error, "cannot store source lines in %s", folder);
}

/* The ranks are taken in a scattered order, so that those within the time limit are typical. */
static bool store_of_run(const struct journal_scan *scan, uint32_t first, double limit_s,
                         struct symbols symbols, struct error *error)
{
    const uint64_t stride = 2654435761; /* a prime above any number of ranks */
    byte_array file = {0};
    double until_s = journal_scan_clock_s() + limit_s;
    for (uint32_t i = 0; i < scan->run.ranks && (i < 2 || journal_scan_clock_s() < until_s); i++) {
        struct journal journal;
        if (journal_scan_open_rank(scan, (uint32_t)((first + i * stride) % scan->run.ranks),
                                   &journal, &(struct error){""}))
            look_up_sites(&journal, &symbols, &file);
        journal_close(&journal);
    }
    bool stored = store(scan->folder, &file, error);
    symbols_free(&symbols);
    ARRAY_FREE(&file);
    return stored;
}

bool source_lines_complete(const struct journal_scan *scan, struct error *error)
{
    struct symbols symbols = {0};
    lines_file_read_all(scan->folder, &symbols.stored);
    return store_of_run(scan, 0, INFINITY, symbols, error);
}

bool source_lines_store_all(const char *folder, uint32_t rank, struct error *error)
{
    enum { LIMIT_S = 10 };
    char path[PATH_MAX];
    struct journal journal;
    folder_rank_path(path, folder, rank, JOURNAL_EXTENSION);
    bool is_there = journal_peek(&journal, path, error);
    struct journal_scan scan = {.folder = folder, .run = journal.header};
    journal_close(&journal);
    return is_there && store_of_run(&scan, rank, LIMIT_S, (struct symbols){0}, error);
}

bool source_lines_copy(const char *folder, const char *source, struct error *error)
{
    struct stored_lines known = {0}, others = {0};
    byte_array file = {0};
    lines_file_read_all(folder, &known);
    lines_file_read_all(source, &others);
    for (size_t i = 0; i < others.text_of_site.capacity; i++) {
        const struct map_entry *site = &others.text_of_site.entries[i];
        if (site->value && !stored_lines_find(&known, site->a, site->b))
            lines_file_append(&file, site->a, site->b, names_text(&others.texts, site->value - 1));
    }
    bool stored = store(folder, &file, error);
    stored_lines_free(&known);
    stored_lines_free(&others);
    ARRAY_FREE(&file);
    return stored;
}
