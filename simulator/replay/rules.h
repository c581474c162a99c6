/* Which calls a call waits for: the table of doc/metrics.md, and nothing else. */
#ifndef SIMULATOR_REPLAY_RULES_H
#define SIMULATOR_REPLAY_RULES_H

#include "formats/model/trace.h"

#define DEFAULT_EAGER_LIMIT_BYTES 32768

enum rule_set {
    RULES_CAUSAL,
    RULES_DIMEMAS,
    RULES_PHYSICAL, /* only what no MPI library could do otherwise; what clocks are checked against
                     */
};

struct rules {
    enum rule_set set;
    uint64_t eager_limit_bytes;
};

enum need {
    NEED_NOTHING,
    NEED_IF_ENTERED, /* only calls that had really been entered when this one really ended */
    NEED_ALWAYS,
};

enum whom { WHOM_ALL, WHOM_ROOT, WHOM_LOWER, WHOM_SOURCES };

struct collective_rule {
    enum need need;
    enum whom whom;
};

/* What the end of a send, a receive or a probe needs of the call that posted the other side. */
enum need rule_for_message(const struct rules *rules, const struct op *op);

struct collective_rule rule_for_collective(const struct rules *rules, const struct op *op,
                                           int32_t rank, bool intercomm);

#endif
