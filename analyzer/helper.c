#include "analyzer/helper.h"

#include "analyzer/usage.h"
#include "formats/model/spread.h"
#include "formats/open.h"
#include "formats/pack/write.h"
#include "simulator/ideal.h"
#include "simulator/link.h"

static bool carry_out(enum order order, const void *arguments, struct trace **trace,
                      struct error *error)
{
    switch (order) {
    case ORDER_READ:
        trace_free(*trace);
        return trace_open_share(arguments, trace, error);
    case ORDER_MATCH:
        return link_share(*trace, &(struct replay_report){0}, error);
    case ORDER_MEASURE:
        return usage_share(*trace, arguments, NULL, error);
    case ORDER_REPLAY:
        return ideal_share(*trace, arguments, &(int64_t){0}, &(struct replay_report){0}, error);
    default:
        return pack_share(*trace, error);
    }
}

void helper_serve(void)
{
    struct trace *trace = NULL;
    byte_array arguments = {0};
    for (enum order order; (order = crew_await(&arguments)) != ORDER_QUIT;) {
        struct error error;
        if (order == ORDER_BLOCK)
            spread_answer(trace, &arguments);
        else
            crew_conclude(carry_out(order, arguments.items, &trace, &error), &error);
    }
    ARRAY_FREE(&arguments);
    trace_free(trace);
}
