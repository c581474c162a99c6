#include "analyzer/commands/worker.h"

#include "analyzer/metrics/useful_time.h"
#include "formats/model/partition.h"
#include "formats/open.h"
#include "formats/pack/write.h"
#include "simulator/matching/match.h"
#include "simulator/models/ideal.h"

static bool carry_out(enum order order, const void *arguments, struct trace **trace,
                      struct error *error)
{
    switch (order) {
    case REQUEST_READ:
        trace_free(*trace);
        return trace_open_share(arguments, trace, error);
    case REQUEST_MATCH:
        return match_share(*trace, &(struct replay_report){0}, error);
    case REQUEST_MEASURE:
        return useful_time_share(*trace, arguments, NULL, error);
    case REQUEST_REPLAY:
        return ideal_share(*trace, arguments, &(int64_t){0}, &(struct replay_report){0}, error);
    default:
        return pack_share(*trace, error);
    }
}

void worker_serve(void)
{
    struct trace *trace = NULL;
    byte_array arguments = {0};
    for (enum order order; (order = worker_await(&arguments)) != REQUEST_QUIT;) {
        struct error error;
        if (order == REQUEST_BLOCK)
            partition_answer(trace, &arguments);
        else
            processes_conclude(carry_out(order, arguments.items, &trace, &error), &error);
    }
    ARRAY_FREE(&arguments);
    trace_free(trace);
}
