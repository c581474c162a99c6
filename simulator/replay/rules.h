/* Which calls of other ranks a call waits for in a replay: the table of doc/metrics.md. */
#ifndef SIMULATOR_REPLAY_RULES_H
#define SIMULATOR_REPLAY_RULES_H

#include "formats/model/trace.h"

#define DEFAULT_EAGER_LIMIT_BYTES 32768

enum rule_set {
    RULES_CAUSAL,   /* the default: what the call can really have waited for */
    RULES_DIMEMAS,  /* as in the Dimemas simulator */
    RULES_PHYSICAL, /* only what every MPI library must wait for; used to check clocks */
};

struct rules {
    enum rule_set set;
    uint64_t eager_limit_bytes;
    /* With RULES_CAUSAL: the replay also finds all faults that one under RULES_PHYSICAL would, and
     * stops at the first. If there is none, its result is the same as without this. */
    bool checks;
    bool watches_sends; /* for what they show of the eager limit */
};

/* How strictly a call waits for another call to be entered. */
enum need {
    NEED_NOTHING,
    NEED_IF_ENTERED, /* only if, as recorded, the other was entered before this one ended */
    NEED_ALWAYS,
};

/* Which members of a collective a member waits for: all, the root, those of lower rank (in a scan)
 * or its in-neighbours. */
enum whom { WHOM_ALL, WHOM_ROOT, WHOM_LOWER, WHOM_SOURCES };

struct collective_rule {
    enum need need;
    enum whom whom;
};

/* How the completion of a send, receive or probe waits for the posting of the other end. */
enum need rule_for_message(const struct rules *rules, const struct op *op);

struct collective_rule rule_for_collective(const struct rules *rules, const struct op *op,
                                           int32_t rank, bool intercomm);

#endif
