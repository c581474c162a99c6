/* A list of stretches of time for each thread, within the trace's memory budget. Entries are
 * appended, and then read by number, which is quick in either direction. */
#ifndef FORMATS_MODEL_INTERVAL_LOG_H
#define FORMATS_MODEL_INTERVAL_LOG_H

#include "formats/model/trace.h"

struct logged_interval {
    struct interval time;
    uint64_t value;
};

struct interval_log_lane {
    ARRAY(struct logged_interval) open;
    ARRAY(struct chunk) chunks;
    size_t count;
    const struct logged_interval *view; /* of chunk `viewed` - 1 */
    size_t viewed;
    byte_array buffer;
};

/* Failures are sticky, and set the error. */
struct interval_log {
    struct trace *trace;
    struct interval_log_lane *lanes;
    size_t chunk_entries;
    bool failed;
    struct error *error;
};

/* interval_log_close is due in any case, and is false if anything failed. */
bool interval_log_open(struct interval_log *ledger, struct trace *trace, struct error *error);
bool interval_log_close(struct interval_log *ledger);

void interval_log_append(struct interval_log *ledger, size_t lane, struct logged_interval entry);

/* NULL if there is no such entry. Valid until the lane is next used. */
const struct logged_interval *interval_log_at(struct interval_log *ledger, size_t lane,
                                              size_t number);

#endif
