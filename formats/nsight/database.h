/* Reads the tables of an export, which may be damaged or hostile. Tables are only ever scanned from
 * end to end, so the time is proportional to the size of the file. */
#ifndef FORMATS_NSIGHT_DATABASE_H
#define FORMATS_NSIGHT_DATABASE_H

#include "common/error.h"
#include "common/names.h"

/* Stands for a value that is NULL or no integer, or whose column the table lacks. */
#define NO_VALUE INT64_MIN

enum { MAX_COLUMNS = 12, MAX_NAME_BYTES = 1024 };

struct database {
    struct sqlite3 *handle;
    uint64_t size_bytes;
    struct names tables;
    struct names strings;
    struct map string_of_id; /* the file's id to that in `strings` + 1 */
    struct error *error;
};

/* Close it even if this fails. `error` also gets all later failures. */
bool database_open(struct database *database, const char *path, struct error *error);
void database_close(struct database *database);

bool database_has(const struct database *database, const char *table);

struct row {
    struct sqlite3_stmt *statement;
    int64_t values[MAX_COLUMNS];
};

/* The empty text if the column has none. It is valid until the next row. */
const char *row_text(const struct row *row, int column);

/* False ends the scan, and must have set the error. */
typedef bool row_visitor(void *context, const struct row *row);

/* Visits each row, with the values of `columns`, which blanks separate. A table that is absent has
 * no rows. */
bool database_scan(struct database *database, const char *table, const char *columns,
                   row_visitor *visit, void *context);

/* Most names are ids in one table. database_string gives the empty text for an unknown id. */
bool database_load_strings(struct database *database);
const char *database_string(const struct database *database, int64_t id);

#endif
