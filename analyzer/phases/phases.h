/* The compute phases of one run: clusters of its bursts. doc/structure.md gives the method. */
#ifndef ANALYZER_PHASES_PHASES_H
#define ANALYZER_PHASES_PHASES_H

#include "analyzer/phases/density.h"

struct phase_settings {
    const char *features; /* with commas between; NULL to have them chosen */
    double radius;        /* as a share; 0 to have it chosen */
    uint64_t least_bursts;
    int64_t least_burst_ns; /* NO_TIME to have it chosen */
};

enum { PHASE_STRETCHES = 12 };

/* Figures that the trace cannot give are NAN. */
struct phase {
    uint32_t id; /* its place in the run, from 1, until tracking gives it one for the series */
    double bursts, time_s, share, instructions, cycles, counters[MAX_COUNTERS];
    double load_balance, alikeness;
    char location[1024];

    /* What tracking goes by. */
    struct {
        uint64_t before, after; /* hashes of the places' names */
        double share;
    } stretches[PHASE_STRETCHES];
    bool has_sites;
    double order;      /* of its first appearance, from 0 to 1 */
    uint32_t previous; /* the place in the run of the phase that usually comes before it, or 0 */

    /* What tracking finds. */
    uint32_t split_from, merges_into; /* ids, or 0; the second happens in the next run */
    double computation_scalability, instruction_scalability, ipc_scalability, loss_share;
};

/* It does not refer to the trace, and classifies the bursts of any reading of it. */
struct phases {
    struct phase items[MAX_PHASES]; /* the one of label L is at L - 1 */
    size_t count;
    double coverage, useful_s, radius, least_burst_s;
    size_t threads;
    struct names counter_names;
    double counters[MAX_COUNTERS]; /* of all bursts */
    struct cells cells;
    char outside_location[1024]; /* of the longest burst outside the focus */
    ARRAY(int64_t) thread_ns;    /* of label L on thread T at T * (count + 1) + L */
};

/* phases_free is due in any case. */
bool phases_find(const struct trace *trace, const struct focus *focus,
                 const struct phase_settings *settings, struct phases *phases, struct error *error);
void phases_free(struct phases *phases);
const struct phase *phases_with_id(const struct phases *phases, uint32_t id);

#endif
