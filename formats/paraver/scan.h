/* The first pass over a Paraver trace. The file is in order of time for all threads together, and a
 * message is one line far from either of its calls. So the lines are taken apart into a spool with
 * a lane per thread, from which timeline.h builds the steps. */
#ifndef FORMATS_PARAVER_SCAN_H
#define FORMATS_PARAVER_SCAN_H

#include "formats/model/external_sort.h"
#include "formats/paraver/header.h"
#include "formats/paraver/labels.h"
#include "formats/paraver/lines.h"

/* The kinds of spool records, and their values. */
enum {
    RECORD_STATE,      /* state, length */
    RECORD_CALL,       /* routine + 1, or 0 for its end */
    RECORD_COLLECTIVE, /* communicator + 1 or 0, sent, received, number among the rooted ones */
    RECORD_SITE,       /* site */
    RECORD_FLUSH,      /* 1 or 0 */
    RECORD_REGION,     /* routine, or 0 for its end */
    RECORD_COUNTERS,   /* up to three pairs of counter and value */
    RECORD_SEND,       /* peer, tag, bytes, lane of the channel */
    RECORD_POST,       /* message id */
    RECORD_RECEIVE,    /* peer, tag, bytes, lane of the channel, message id */
    RECORD_OWN_STEP,   /* see vocabulary.h */
    RECORD_OWN_OP,
};

struct scanned_comm {
    uint32_t comm;     /* the trace's, or NO_ID if it names tasks that do not exist */
    id_array roots;    /* rank + 1, for each rooted collective in turn */
    int64_t all_in_ns; /* when its last member first entered a collective */
};

/* The latest message of one lane of a channel. */
struct channel_lane {
    int64_t send_ns, post_ns;
};

struct scan {
    struct trace *trace; /* a draft, which only collects names and groups */
    const struct labels *labels;
    struct paraver_header header;
    struct external_sort spool;
    uint64_t records;

    struct map comm_of_id; /* (application, id) to place in `comms` + 1 */
    ARRAY(struct scanned_comm) comms;
    struct map collectives_seen; /* (place in `comms`, rank) to its rooted collectives + 1 */
    struct map meanings;         /* (type, value) to a routine, site or counter + 1 */
    struct map channels;         /* (tasks, tag and lane) to place in `channel_lanes` + 1 */
    ARRAY(struct channel_lane) channel_lanes;
    uint32_t most_lanes;
    uint64_t messages;
    uint64_t counter_sets;      /* a bit for each that was switched on */
    bool calls_messages;        /* some call sends or receives */
    uint64_t loose_collectives; /* calls whose partners or ends the file does not give */

    byte_array own_definitions;
    bool edited;                 /* Paraver's cutter or filter made it */
    bool own;                    /* its TYPE_OWN_* events are used, and the others not */
    bool in_body;                /* a record has been seen */
    int64_t last_ns, reached_ns; /* the time of the last record, and the latest that any names */
    struct error damage;         /* the first thing that had to be left out; else empty */
};

/* The header is parsed and the spool made. False if the line is malformed, or on failure. */
bool scan_line(struct scan *scan, const struct line *line, struct error *error);
void scan_free(struct scan *scan);

#endif
