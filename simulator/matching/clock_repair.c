/* First each rank's times are corrected by its offset and drift (clock_fit.c). A call that then
 * still ends before a call that it needs has begun is lengthened. The following MPI calls of its
 * thread are shortened until that time is made up, so that no burst changes its length. */
#include "simulator/matching/clock_repair.h"

#include "common/progress.h"
#include "formats/model/device_work.h"
#include "simulator/matching/match.h"
#include "simulator/replay/rewrite.h"

#include <math.h>

struct lag {
    int64_t lag_ns;     /* lengthening that the thread has yet to make up */
    int64_t enter_ns;   /* the new entry of its current step */
    int64_t awaited_ns; /* and that of the last call that this needs */
};

struct repairing {
    struct trace *trace;
    struct clock_line *lines;
    struct lag *lags;
    struct clock_repair *repair;
    struct error *error;
    struct rewrite rewrite;
    int64_t origin_ns; /* of the lane */
};

static int64_t corrected(const struct repairing *repairing, uint32_t thread, int64_t time_ns)
{
    const struct clock_line *line = &repairing->lines[repairing->trace->threads.items[thread].rank];
    double shift_ns =
        line->offset_ns + line->drift * (double)(time_ns - repairing->trace->span.from_ns);
    time_ns += llround(CLAMP(shift_ns, -(double)MAX_TIME_NS, (double)MAX_TIME_NS));
    return CLAMP(time_ns, -MAX_TIME_NS, MAX_TIME_NS);
}

static void enter(void *context, uint32_t thread, const struct cursor *cursor, lane_pair *now)
{
    struct repairing *repairing = context;
    struct lag *lag = &repairing->lags[thread];
    int64_t enter_ns = corrected(repairing, thread, cursor->step.enter_ns) + lag->lag_ns;
    lag->enter_ns = MAXIMUM(enter_ns, repairing->rewrite.threads[thread].thread.end_ns);
    lag->awaited_ns = NO_TIME;
    *now = pair_of((double)(lag->enter_ns - repairing->origin_ns));
}

static void on_dependency(void *context, uint32_t thread, const struct cursor *cursor UNUSED,
                          const struct dependency *dependency)
{
    struct repairing *repairing = context;
    struct lag *lag = &repairing->lags[thread];
    int64_t entry_ns = repairing->origin_ns + lane_ns(LANE(dependency->entry->lanes, 0));
    lag->awaited_ns = MAXIMUM(lag->awaited_ns, entry_ns);
}

static bool leave(void *context, uint32_t thread, const struct cursor *cursor,
                  lane_pair *now UNUSED)
{
    struct repairing *repairing = context;
    struct lag *lag = &repairing->lags[thread];
    struct step step = cursor->step;
    int64_t due_ns = corrected(repairing, thread, step.leave_ns);
    bool may_shorten = step.kind == STEP_CALL && !step_is_file_io(repairing->trace, &step);
    step.enter_ns = lag->enter_ns;
    step.leave_ns = MAXIMUM(due_ns + (may_shorten ? 0 : lag->lag_ns), step.enter_ns);
    if (lag->awaited_ns > step.leave_ns) {
        repairing->repair->lengthened_calls++;
        repairing->repair->most_lengthening_ns =
            MAXIMUM(repairing->repair->most_lengthening_ns, lag->awaited_ns - step.leave_ns);
        step.leave_ns = lag->awaited_ns;
    }
    lag->lag_ns = step.leave_ns - due_ns;
    struct encoder *encoder = &repairing->rewrite.threads[thread].encoder;
    encoder_copy_samples(encoder, cursor, ALL_TIME, step.enter_ns - cursor->step.enter_ns);
    return encoder_append(encoder, &step, repairing->error);
}

static bool correct_work(void *context, int32_t rank, struct device_work *work)
{
    if (work->launch_ns != NO_TIME)
        work->launch_ns = corrected(context, (uint32_t)rank, work->launch_ns);
    work->time = (struct interval){corrected(context, (uint32_t)rank, work->time.from_ns),
                                   corrected(context, (uint32_t)rank, work->time.to_ns)};
    return true;
}

static bool rewrite_threads(struct repairing *repairing)
{
    struct trace *trace = repairing->trace;
    rewrite_begin(&repairing->rewrite, trace);
    for (uint32_t i = 0; i < trace->threads.count; i++)
        rewrite_begin_thread(&repairing->rewrite, i,
                             corrected(repairing, i, trace->threads.items[i].begin_ns));
    progress_stage("repairing clocks", trace_steps(trace));
    FOR_EACH (const struct track, track, &trace->tracks)
        FOR_EACH (struct sample, sample, &track->samples)
            sample->time_ns = corrected(repairing, (uint32_t)track->rank, sample->time_ns);
    struct replay_model model = {.context = repairing,
                                 .lanes = 1,
                                 .enter = enter,
                                 .leave = leave,
                                 .on_dependency = on_dependency,
                                 .all_threads = true};
    struct replay_report report;
    size_t first = 0;
    while (first + 1 < trace->threads.count && !trace->threads.items[first].steps)
        first++;
    repairing->origin_ns = repairing->rewrite.threads[first].thread.begin_ns;
    bool rewritten = replay_run(trace, &(struct rules){.set = RULES_PHYSICAL}, &model, &report,
                                repairing->error) &&
                     (match_fits(trace, &report, repairing->error) ||
                      FAIL_IN(repairing->error, "its clocks cannot be repaired")) &&
                     work_change_all(trace, correct_work, repairing, repairing->error);
    return rewrite_end(&repairing->rewrite, rewritten, repairing->error);
}

bool clock_repair(struct trace *trace, struct clock_repair *repair, struct error *error)
{
    *repair = (struct clock_repair){0};
    struct repairing repairing = {trace, allocate(trace->ranks.count, sizeof *repairing.lines),
                                  allocate(trace->threads.count, sizeof *repairing.lags), repair,
                                  error};
    bool repaired = clock_fit(trace, repairing.lines, error) && rewrite_threads(&repairing);
    for (size_t rank = 0; repaired && rank < trace->ranks.count; rank++) {
        const struct clock_line *line = &repairing.lines[rank];
        double begin_ns = (double)(trace->threads.items[rank].begin_ns - trace->span.from_ns);
        repair->most_offset_ns =
            fmax(repair->most_offset_ns, fabs(line->offset_ns + line->drift * begin_ns));
        repair->most_drift = fmax(repair->most_drift, fabs(line->drift));
    }
    free(repairing.lines);
    free(repairing.lags);
    return repaired;
}
