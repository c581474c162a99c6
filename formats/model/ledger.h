/* A list of stretches of time for each thread, within the trace's memory budget. Entries are
 * appended, and then read by number, which is quick in either direction. */
#ifndef FORMATS_MODEL_LEDGER_H
#define FORMATS_MODEL_LEDGER_H

#include "formats/model/trace.h"

struct ledger_entry {
    struct interval time;
    uint64_t value;
};

struct ledger_lane {
    ARRAY(struct ledger_entry) open;
    ARRAY(struct chunk) chunks;
    size_t count;
    const struct ledger_entry *view; /* of chunk `viewed` - 1 */
    size_t viewed;
    byte_array buffer;
};

/* Failures are sticky, and set the error. */
struct ledger {
    struct trace *trace;
    struct ledger_lane *lanes;
    size_t chunk_entries;
    bool failed;
    struct error *error;
};

/* ledger_close is due in any case, and is false if anything failed. */
bool ledger_open(struct ledger *ledger, struct trace *trace, struct error *error);
bool ledger_close(struct ledger *ledger);

void ledger_append(struct ledger *ledger, size_t lane, struct ledger_entry entry);

/* NULL if there is no such entry. Valid until the lane is next used. */
const struct ledger_entry *ledger_at(struct ledger *ledger, size_t lane, size_t number);

#endif
