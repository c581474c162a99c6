#include "formats/nsight/database.h"

#include "common/files.h"
#include "common/text.h"
#include "formats/nsight/nsight.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_VALUE_BYTES (16 << 20)
#define LEAST_ROW_BYTES 4

static bool fail_as_damaged(const struct database *database)
{
    return FAIL(database->error, "SQLite cannot read it (%s); export the report again",
                sqlite3_errmsg(database->handle));
}

static uint64_t big_endian(const uint8_t *bytes, size_t count)
{
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* SQLite would read a page that is cut as if it ended in zeros. */
static bool check_length(struct database *database, const char *path)
{
    enum { HEADER_BYTES = 100, PAGE_SIZE_AT = 16, PAGE_COUNT_AT = 28 };
    uint8_t header[HEADER_BYTES];
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return FAIL(database->error, "%s", strerror(errno));
    bool has_header = fstat(fd, &status) == 0 && file_read_at(fd, header, sizeof header, 0);
    close(fd);
    if (!has_header)
        return FAIL(database->error, "it is cut short within its header; export the report again");
    if (memcmp(header, SQLITE_MAGIC, sizeof SQLITE_MAGIC) != 0)
        return FAIL(database->error, "it is not an SQLite file");
    uint64_t page_bytes = big_endian(header + PAGE_SIZE_AT, 2);
    uint64_t whole_bytes =
        (page_bytes == 1 ? 65536 : page_bytes) * big_endian(header + PAGE_COUNT_AT, 4);
    database->size_bytes = (uint64_t)status.st_size;
    return database->size_bytes >= whole_bytes ||
           FAIL(database->error,
                "it is cut short: it has %" PRIu64 " of its %" PRIu64
                " bytes; export the report again",
                database->size_bytes, whole_bytes);
}

/* As an immutable file it is not locked, and no journal is read or made beside it. */
static bool open_immutable(struct database *database, const char *path)
{
    char uri[3 * PATH_MAX + 32] = "file:";
    size_t length = strlen(uri);
    for (const char *at = *path == '/' ? "" : "./"; *at; at++)
        uri[length++] = *at;
    for (size_t i = 0; path[i] && i < PATH_MAX; i++, length += 3)
        text_print(uri + length, sizeof uri - length, "%%%02X", (unsigned char)path[i]);
    text_print(uri + length, sizeof uri - length, "?immutable=1");
    return sqlite3_open_v2(uri, &database->handle,
                           SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
                           NULL) == SQLITE_OK ||
           fail_as_damaged(database);
}

/* Pages that refer to each other can yield far more rows than a file of that size holds. */
static bool run_query(struct database *database, const char *query, row_visitor *visit,
                      void *context)
{
    struct row row = {0};
    if (sqlite3_prepare_v2(database->handle, query, -1, &row.statement, NULL) != SQLITE_OK)
        return fail_as_damaged(database);
    int columns = MINIMUM(sqlite3_column_count(row.statement), MAX_COLUMNS), status = SQLITE_DONE;
    bool going = true;
    for (uint64_t rows = 0; going && (status = sqlite3_step(row.statement)) == SQLITE_ROW; rows++) {
        for (int i = 0; i < columns; i++)
            row.values[i] = sqlite3_column_type(row.statement, i) == SQLITE_INTEGER
                                ? sqlite3_column_int64(row.statement, i)
                                : NO_VALUE;
        going = rows < database->size_bytes / LEAST_ROW_BYTES
                    ? visit(context, &row)
                    : FAIL(database->error, "it is damaged: a table has no end");
    }
    going = going && (status == SQLITE_DONE || fail_as_damaged(database));
    sqlite3_finalize(row.statement);
    return going;
}

static bool add_table(void *names, const struct row *row)
{
    names_add(names, row_text(row, 0));
    return true;
}

bool database_open(struct database *database, const char *path, struct error *error)
{
    *database = (struct database){.error = error};
    if (!check_length(database, path) || !open_immutable(database, path))
        return false;
    sqlite3_limit(database->handle, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
    /* Views and virtual tables would run the file's own queries. */
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_drop_modules(database->handle, NULL);
    return (sqlite3_exec(database->handle, "PRAGMA cell_size_check = ON", NULL, NULL, NULL) ==
                SQLITE_OK ||
            fail_as_damaged(database)) &&
           run_query(database, "SELECT name FROM sqlite_master WHERE type = 'table'", add_table,
                     &database->tables);
}

void database_close(struct database *database)
{
    sqlite3_close(database->handle);
    names_free(&database->tables);
    names_free(&database->strings);
    map_free(&database->string_of_id);
}

bool database_has(const struct database *database, const char *table)
{
    return names_find(&database->tables, table) != NO_ID;
}

const char *row_text(const struct row *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row->statement, column);
    return text ? (const char *)text : "";
}

static bool add_column(void *names, const struct row *row)
{
    names_add(names, row_text(row, 1));
    return true;
}

/* table_info does not list columns that are computed, so those are never evaluated. */
bool database_scan(struct database *database, const char *table, const char *columns,
                   row_visitor *visit, void *context)
{
    if (!database_has(database, table))
        return true;
    char query[1024], column[64];
    struct names present = {0};
    TEXT_PRINT(query, "PRAGMA table_info(%s)", table);
    bool listed = run_query(database, query, add_column, &present);
    TEXT_PRINT(query, "SELECT");
    for (const char *at = columns; *at; at += strspn(at, " ")) {
        TEXT_PRINT(column, "%.*s", (int)strcspn(at, " "), at);
        text_print(query + strlen(query), sizeof query - strlen(query),
                   names_find(&present, column) == NO_ID ? "%s NULL" : "%s [%s]",
                   at == columns ? "" : ",", column);
        at += strlen(column);
    }
    names_free(&present);
    text_print(query + strlen(query), sizeof query - strlen(query), " FROM %s NOT INDEXED", table);
    return listed && run_query(database, query, visit, context);
}

static bool add_string(void *context, const struct row *row)
{
    struct database *database = context;
    const char *text = row_text(row, 1);
    uint32_t id = names_add_bytes(&database->strings, text, strnlen(text, MAX_NAME_BYTES - 1));
    if (row->values[0] != NO_VALUE)
        map_put(&database->string_of_id, (uint64_t)row->values[0], 0, (uint64_t)id + 1);
    return true;
}

bool database_load_strings(struct database *database)
{
    return database_scan(database, "StringIds", "id value", add_string, database);
}

const char *database_string(const struct database *database, int64_t id)
{
    uint64_t place = map_get(&database->string_of_id, (uint64_t)id, 0);
    return place ? names_text(&database->strings, place - 1) : "";
}
