#include "simulator/matching/match.h"

#include "common/quantity.h"
#include "common/text.h"
#include "simulator/matching/clock_repair.h"
#include "simulator/matching/overflow.h"
#include "simulator/replay/replay.h"

#include <inttypes.h>

struct fault_text {
    char text[256];
};

static struct fault_text describe(const struct trace *trace, const struct fault *fault)
{
    struct fault_text result;
    const char *name = names_text(&trace->routine_names, fault->routine);
    TEXT_PRINT(result.text, "%s of rank %d at %.6f s", *name ? name : "a call", fault->rank,
               seconds_of(fault->time_ns - trace->span.from_ns));
    return result;
}

static void warn_unmatched(struct trace *trace, const struct fault *fault, const char *side,
                           const char *other_side, const char *direction)
{
    if (fault->count)
        TRACE_DAMAGE(trace,
                     "%" PRIu64 " %s%s without a %s; the first is %s, %s rank %d with tag %" PRId64,
                     fault->count, side, plural(fault->count), other_side,
                     describe(trace, fault).text, direction, fault->peer, fault->tag);
}

static void forbid_replay(struct trace *trace, const char *reason)
{
    TRACE_DAMAGE(trace, "serialization and transfer cannot be computed: %s", reason);
    if (!trace->notes[NOTE_NO_REPLAY])
        trace_set_text(trace, &trace->notes[NOTE_NO_REPLAY], reason);
}

static bool some_rank_ends_early(const struct trace *trace)
{
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        if (trace->ranks.items[rank].facts[FACT_CUT] || trace->threads.items[rank].stopped ||
            !rank_is_present(trace, rank))
            return true;
    return false;
}

/* Whether the sends without a receive are the program's own doing, and no sign of missing events.
 * Other tools leave out the messages of some calls that receive. */
static bool program_left_messages(const struct trace *trace, const struct replay_report *report)
{
    static const char *const unrecorded[] = {"MPI_Mrecv",     "MPI_Imrecv",
                                             "MPI_Sendrecv",  "MPI_Sendrecv_replace",
                                             "MPI_Isendrecv", "MPI_Precv_init"};
    bool is_ours = trace->ranks.items[0].facts[FACT_CHARGED_BYTES] > 0,
         may_lack = trace->open_receives > 0;
    for (size_t i = 0; i < COUNT_OF(unrecorded); i++)
        may_lack |= names_find(&trace->routine_names, unrecorded[i]) != NO_ID;
    return (is_ours || !may_lack) && !(trace->flags & (TRACE_INCOMPLETE | TRACE_CUT_OUT)) &&
           !report->unmatched_receives.count && !report->early.count &&
           !some_rank_ends_early(trace);
}

static void report_faults(struct trace *trace, const struct replay_report *report)
{
    trace->messages = report->messages;
    trace->unmatched_messages = report->unmatched_sends.count + report->unmatched_receives.count;
    bool lacks_receives = report->unmatched_sends.count && !program_left_messages(trace, report);
    if (lacks_receives)
        warn_unmatched(trace, &report->unmatched_sends, "send", "receive", "to");
    warn_unmatched(trace, &report->unmatched_receives, "receive", "send", "from");
    if (report->lacking.count && !(trace->flags & TRACE_CUT_OUT))
        TRACE_DAMAGE(trace,
                     "%" PRIu64 " collective%s without all members; the first is %s, which "
                     "lacks rank %d",
                     report->lacking.count, plural(report->lacking.count),
                     describe(trace, &report->lacking).text, report->lacking.peer);
    if (report->cycles.count)
        TRACE_DAMAGE(trace,
                     "calls wait for each other in a cycle; %" PRIu64 " wait%s had to be broken, "
                     "the first in %s",
                     report->cycles.count, plural(report->cycles.count),
                     describe(trace, &report->cycles).text);
    if (report->mismatched.count) {
        TRACE_DAMAGE(trace,
                     "the members of a communicator disagree on its collectives, first at %s",
                     describe(trace, &report->mismatched).text);
        forbid_replay(trace, "the collectives cannot be matched");
        return;
    }
    /* Open receives with unmatched sends mean that completions were not recorded, unless a rank
     * ends early, which leaves some open at its end and does no harm before it. */
    if (trace->open_receives && lacks_receives && !some_rank_ends_early(trace))
        forbid_replay(trace,
                      "the producer did not record which calls complete the non-blocking receives");
}

static bool repair_clocks(struct trace *trace, const struct replay_report *report,
                          struct error *error)
{
    struct clock_repair repair;
    if (!clock_repair(trace, &repair, error))
        return false;
    char rest[128] = "";
    if (repair.lengthened_calls)
        TEXT_PRINT(rest, ", and %" PRIu64 " call%s lengthened by up to %s", repair.lengthened_calls,
                   plural(repair.lengthened_calls),
                   quantity_time(seconds_of(repair.most_lengthening_ns)).text);
    trace_warn(trace,
               "the ranks' clocks disagreed (%" PRIu64 " call%s ended too early, by up to %s) and "
               "were repaired from the messages and collectives: offsets of up to %s, drifts of up "
               "to %.1f ppm%s",
               report->early.count, plural(report->early.count),
               quantity_time(seconds_of(report->most_early_ns)).text,
               quantity_time(repair.most_offset_ns / 1e9).text, repair.most_drift * 1e6, rest);
    return true;
}

static const struct rules physical = {.set = RULES_PHYSICAL};

static bool apply_report(struct trace *trace, const struct replay_report *report,
                         struct error *error)
{
    trace->flags |= TRACE_MATCHED;
    if (report->overflowed) {
        overflow_mark(trace);
        return true;
    }
    report_faults(trace, report);
    /* Wrong matches look like wrong clocks, and "repairing" those would bend right times. */
    bool matches_hold = !report->mismatched.count && !report->cycles.count &&
                        (!report->unmatched_receives.count || some_rank_ends_early(trace));
    /* In a cut-out trace, missing members are normal. But another tool's cut may have removed more
     * collectives from one rank than from another, so only small errors are put down to clocks. */
    enum { CREDIBLE_NS = 1000000 };
    matches_hold &=
        trace->flags & TRACE_CUT_OUT ? report->most_early_ns < CREDIBLE_NS : !report->lacking.count;
    if (report->early.count && matches_hold)
        return repair_clocks(trace, report, error);
    if (report->early.count)
        forbid_replay(trace, "calls end before the calls that they are matched with begin");
    return true;
}

bool match_trace(struct trace *trace, struct error *error)
{
    struct replay_report report;
    return trace->flags & TRACE_MATCHED ||
           (replay_in_parts(trace, &physical, &(struct replay_pass){"matching"}, &report, error) &&
            apply_report(trace, &report, error));
}

void match_accept(struct trace *trace, const struct replay_report *report)
{
    trace->flags |= TRACE_MATCHED;
    report_faults(trace, report);
}

bool match_fits(const struct trace *trace, const struct replay_report *report, struct error *error)
{
    return !report->overflowed || FAIL(error, "%s", overflow_describe(trace).text);
}

bool match_allows_replay(const struct trace *trace, struct error *error)
{
    uint32_t why_not = trace->notes[NOTE_NO_REPLAY];
    return !why_not || FAIL(error, "it cannot be replayed: %s", trace_text(trace, why_not));
}

bool match_list_messages(const struct trace *trace, message_visitor *visit, void *context,
                         struct error *error)
{
    struct replay_report report;
    struct replay_model model = {.context = context, .on_message = visit};
    return replay_run(trace, &physical, &model, &report, error) &&
           match_fits(trace, &report, error);
}
