/* What each thread and stream of a run did when. All of its span is held as sums over slices of
 * time, and as much as fits as single events. Times count from the start of the trace, to which it
 * does not refer. */
#ifndef ANALYZER_RESULTS_TIMELINE_H
#define ANALYZER_RESULTS_TIMELINE_H

#include "formats/model/trace.h"

/* The viewer's script has the same numbers, here and in the other enums. */
enum activity_kind {
    ACTIVITY_COMPUTE,
    ACTIVITY_MPI,
    ACTIVITY_IO,
    ACTIVITY_IDLE,
    ACTIVITY_RECORDER, /* a flush, or measurement is off */
    /* A thread is in a call of a device's runtime. */
    ACTIVITY_RUNTIME_CALL,
    ACTIVITY_COPY_CALL, /* which may wait for the copy, and for the work before that */
    ACTIVITY_DEVICE_WAIT,
    /* The work of a stream. */
    ACTIVITY_KERNEL,
    ACTIVITY_COPY,
    ACTIVITY_MEMSET,
    ACTIVITY_KINDS
};

/* All that the colour of some time can depend on. */
struct activity {
    uint32_t name; /* in `texts`: of the call, function or kernel; 0 if there is none */
    uint8_t kind;
    uint8_t label;       /* of a burst's phase */
    uint8_t length_bits; /* the burst is shorter than 2 to this power of nanoseconds */
    bool is_guess;       /* no sample fell in the burst, so it has its phase's main function */
};

/* The first ACTIVITY_KINDS activities stand for all of their kind that are too slight to list. */
static inline bool activity_is_mixed(uint32_t id)
{
    return id < ACTIVITY_KINDS;
}

struct slice_part {
    uint32_t activity;
    float share; /* of the slice's time */
};

enum transfer_kind {
    TRANSFER_SEND,
    TRANSFER_RECEIVE,
    TRANSFER_COLLECTIVE,
    TRANSFER_REMOTE,
    TRANSFER_FILE,
    TRANSFER_PROBE,
    TRANSFER_DEVICE, /* what a copy or memset moves */
    TRANSFER_LAUNCH  /* of the work of a stream; it moves nothing */
};

struct transfer {
    uint64_t bytes; /* of a launch, the index of its thread */
    /* Of a message, the peer less the own rank, so that many ranks have the same shapes. Of a
     * collective, its root or PEER_NONE. Of a file, its name in `texts`, and of a launch that of
     * its call. */
    int32_t peer;
    uint32_t kind;
};

enum { LISTED_TRANSFERS = 6 };

/* A burst with samples is cut into pieces, halfway between those of different functions. */
enum piece_flag { PIECE_CONTINUES = 1, PIECE_IS_CONTINUED = 2 };

/* An event without its times. Only as many transfers as it has are stored. */
struct event_shape {
    struct activity activity;
    uint32_t activity_id;
    uint32_t path;  /* in `paths` */
    uint64_t calls; /* more than 1 where polls or file calls are merged */
    uint32_t piece_flags, transfer_count;
    struct transfer transfers[LISTED_TRANSFERS];
};

static inline size_t event_shape_size(const struct event_shape *shape)
{
    return offsetof(struct event_shape, transfers) +
           MINIMUM(shape->transfer_count, (uint32_t)LISTED_TRANSFERS) * sizeof(struct transfer);
}

struct timeline_event {
    struct interval time;
    uint32_t shape;
    uint32_t collective; /* an index in `collectives` + 1, or 0 */
};

/* A thread, or a stream. A stream whose work overlaps has a row for each `level` of that. */
struct timeline_row {
    int32_t rank;
    uint32_t thread;         /* in its rank */
    uint32_t stream, device; /* their names in `texts`; 0 for a thread */
    uint32_t level;
    ARRAY(struct slice_part) parts;      /* slice by slice */
    id_array slice_ends;                 /* in those */
    ARRAY(struct timeline_event) events; /* in order */
    ARRAY(int64_t) launches_ns;          /* of each event of a stream, or NO_TIME */
};

/* An instance of a blocking collective. */
struct timeline_collective {
    /* From the first entry to the last exit. NO_TIME if the last member came outside the spans that
     * are held. */
    struct interval time;
    int64_t last_entry_ns;
    int32_t last_rank;
    uint32_t members;
};

/* One whose sender has no row, or that a probe found, gets no line. It is kept only if it is the
 * last that its call waits for. */
struct timeline_message {
    struct interval time; /* from the entry into the send to the exit from the receive */
    int64_t receiver_entry_ns;
    uint64_t bytes;
    uint32_t sender, receiver; /* rows; the first is NO_ID if it gets no line */
    int32_t sender_rank;
};

/* A path with no more is kept whole, and so can be drawn over sums too. */
enum { FEW_CRITICAL_STRETCHES = 5000 };

struct critical_stretch {
    struct interval time;
    uint32_t row;
};

/* A node of a tree of call paths. Node 0 is the empty path. */
struct path_node {
    uint32_t parent, text;
};

typedef ARRAY(struct interval) span_list;

struct timeline {
    struct interval span, window; /* the second is what the run's metrics cover */
    struct interval typical;      /* a few iterations; empty if none could be held */
    span_list spans;              /* that are worth having every event of; they may overlap */
    bool holds_all;               /* it has every event of `span`, and not only of those */
    bool has_messages;            /* the trace could be replayed to match them */
    bool has_whole_path; /* and not only where the critical path meets the events that are held */
    size_t ranks, ranks_asked, threads_left_out; /* the first is how many have rows */
    size_t streams_left_out;                     /* counts each level of a stream */

    ARRAY(int64_t) bounds_ns; /* of the slices; one more than there are */
    ARRAY(struct timeline_row) rows;
    struct names texts, shapes;
    ARRAY(struct activity) activities;
    ARRAY(struct path_node) paths;
    ARRAY(struct timeline_collective) collectives;
    ARRAY(struct timeline_message) messages; /* by their start */
    ARRAY(struct critical_stretch) critical; /* in order */
};

static inline const struct event_shape *timeline_shape(const struct timeline *timeline, uint32_t id)
{
    return (const void *)names_text(&timeline->shapes, id);
}

static inline bool intervals_meet(struct interval a, struct interval b)
{
    return a.from_ns <= b.to_ns && b.from_ns <= a.to_ns;
}

static inline struct interval interval_within(struct interval time, struct interval bounds)
{
    return (struct interval){CLAMP(time.from_ns, bounds.from_ns, bounds.to_ns),
                             CLAMP(time.to_ns, bounds.from_ns, bounds.to_ns)};
}

static inline int64_t interval_ns(struct interval time)
{
    return time.to_ns - time.from_ns;
}

/* Whether one of the spans, which are sorted and apart, meets that time. */
static inline bool spans_meet(const struct interval *spans, size_t count, struct interval time)
{
    for (size_t i = 0; i < count && spans[i].from_ns <= time.to_ns; i++)
        if (time.from_ns <= spans[i].to_ns)
            return true;
    return false;
}

/* Sorts them, joins those that meet, and drops the empty ones. */
void spans_join(span_list *spans);

void timeline_clear(struct timeline *timeline);

#endif
