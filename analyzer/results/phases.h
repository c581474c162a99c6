/* The compute phases of one run. Each is a piece of code, and has the bursts that run it.
 * doc/structure.md gives the method. */
#ifndef ANALYZER_RESULTS_PHASES_H
#define ANALYZER_RESULTS_PHASES_H

#include "common/map.h"
#include "simulator/replay/burst.h"

#include <math.h>

enum { MAX_FEATURES = 3, MAX_PHASES = 20, SHORT_BURST_NS = 1024 };

/* A number by which bursts are compared: `top`, or `top` divided by `bottom`. Each is one of the
 * trace's counters, or NO_ID for the burst's duration in nanoseconds. */
struct feature {
    uint32_t top, bottom;
    bool is_ratio;
    char name[128];
};

/* Divides the space of the features into cells. All axes are logarithmic. */
struct grid {
    struct feature features[MAX_FEATURES];
    size_t count;
    double cells_per_e[MAX_FEATURES]; /* how many cells a factor of e spans */
    int64_t least_ns;                 /* shorter bursts are in no cell */
    bool by_site;                     /* bursts between different places are never in one cluster */
    uint16_t short_positions[SHORT_BURST_NS]; /* by duration, if that is the one feature; else 0 */
};

/* A cell's coordinates, with 16 bits for each axis. 0 for a burst that was not counted. */
typedef uint64_t grid_position;
enum { GRID_ORIGIN = 1 << 15 }; /* the coordinate of the value 1 */

/* The feature's value in the middle of the cell. */
static inline double grid_value(const struct grid *grid, grid_position position, size_t axis)
{
    return exp(((double)(position >> 16 * axis & 0xFFFF) + 0.5 - GRID_ORIGIN) /
               grid->cells_per_e[axis]);
}

/* The bursts that lie between the same two places and at the same position. Clustering works on
 * cells, so neither its time nor its memory grows with the number of bursts. */
struct cell {
    place_id before, after;
    grid_position position;
    uint64_t bursts;
    int64_t time_ns;
    uint32_t label; /* the number of its cluster, from 1 by falling time; 0 if it is in none */
};

struct cells {
    struct grid grid;
    struct cell *items; /* sorted by places, then position */
    size_t count, capacity;
    struct map index;
    int64_t useful_ns, placed_ns; /* of all bursts, and of those that have a position */
    int64_t outside_ns;           /* of bursts outside the focus */
    struct cell longest_outside;
};

/* Keeps the grid. */
static inline void cells_free(struct cells *cells)
{
    ARRAY_FREE(cells);
    map_free(&cells->index);
    *cells = (struct cells){.grid = cells->grid};
}

#define SLIGHT_PHASE_SHARE 0.01 /* of useful time */

enum { PHASE_STRETCHES = 12, PHASE_FUNCTIONS = 5 };

struct phase_function {
    char name[256];
    double samples, share; /* in the function itself; the second is of the phase's time */
};

/* What the trace cannot give is NAN. */
struct phase {
    uint32_t id; /* its label, until tracking gives it the number that it has in all runs */
    double bursts, time_s, share, instructions, cycles, counters[MAX_COUNTERS];
    double load_balance;
    double spmd_score;      /* 1 if all threads run it equally often, and after the same phases */
    place_id before, after; /* between which most of it lies */
    char location[1024], brief_location[1024];
    char name[256];          /* of a function; empty if the trace tells of none */
    bool is_named_by_places; /* and not by samples or regions, so the name is a guess */
    struct {
        double low, high;
    } ranges[MAX_FEATURES]; /* of each feature, without the twentieth of its bursts at either end */
    double samples;
    struct phase_function
        functions[PHASE_FUNCTIONS]; /* those with most samples, if they have enough */
    size_t function_count;

    /* By these, tracking recognises the phase in another run. */
    struct {
        uint64_t before, after; /* place_hash of two places */
        double share;           /* of the phase's time that lies between them */
    } stretches[PHASE_STRETCHES];
    bool has_sites;
    double order;      /* from 0 for the phase that appears first, towards 1 for the last */
    uint32_t previous; /* the label of the phase that usually comes before it, or 0 */

    /* What tracking finds. */
    uint32_t split_from, merges_into; /* ids in the previous and in the next run, or 0 */
    double computation_scalability, instruction_scalability, ipc_scalability;
    double loss_s,
        loss_share; /* its time in excess of perfect scaling, and as a share of all such */
};

/* What one thread has of one label. */
struct thread_share {
    uint64_t bursts;
    int64_t time_ns;
    double squares; /* the sum of those of the bursts' lengths */
    double instructions;
};

/* About how much time the thread would gain and lose if all those bursts had one length. */
static inline double thread_share_scatter_ns(const struct thread_share *share)
{
    double time_ns = (double)share->time_ns;
    return sqrt(fmax((double)share->bursts * share->squares - time_ns * time_ns, 0));
}

/* Its cells can label the bursts again after the trace has been read anew. */
struct phases {
    struct phase items[MAX_PHASES]; /* the one of label L is at L - 1 */
    size_t count;
    double coverage, useful_s, radius, least_burst_s;
    size_t threads;
    struct names counter_names;
    double counters[MAX_COUNTERS]; /* of all bursts */
    struct cells cells;
    char outside_location[1024]; /* of the longest burst outside the focus */
    struct thread_share *shares; /* see phases_share */
    bool is_by_values; /* the phases are plain clusters, as the user chose how to find them */
};

static inline void phases_clear(struct phases *phases)
{
    cells_free(&phases->cells);
    names_free(&phases->counter_names);
    free(phases->shares);
}

/* `thread` is an index in the trace. Label 0 has the bursts that are in no phase. */
static inline const struct thread_share *phases_share(const struct phases *phases, size_t thread,
                                                      size_t label)
{
    return &phases->shares[thread * (phases->count + 1) + label];
}

static inline const struct phase *phases_with_id(const struct phases *phases, uint32_t id)
{
    for (size_t i = 0; i < phases->count; i++)
        if (phases->items[i].id == id)
            return &phases->items[i];
    return NULL;
}

enum { HISTOGRAM_BINS_PER_DECADE = 10, HISTOGRAM_BINS = 30 * HISTOGRAM_BINS_PER_DECADE };

/* How useful time is distributed over the values of one feature. */
struct histogram {
    struct feature feature;
    double time_s[HISTOGRAM_BINS]; /* the first holds the zeros */
    double counted_s;
};

/* The least value in the bin. */
static inline double histogram_edge(size_t bin)
{
    return bin ? pow(10, ((double)bin - HISTOGRAM_BINS / 2.0) / HISTOGRAM_BINS_PER_DECADE) : 0;
}

#endif
