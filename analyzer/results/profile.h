/* Where a run's time and bytes go: by function, MPI call, call path, message size, rank, pair of
 * ranks, file, region and kernel. Sums are over all threads. It does not refer to the trace. */
#ifndef ANALYZER_RESULTS_PROFILE_H
#define ANALYZER_RESULTS_PROFILE_H

#include "formats/model/attribution.h"
#include "formats/model/device_work.h"
#include "simulator/replay/focus.h"

struct call_profile {
    const char *name;
    double count, time_ns;
    double bytes, sized; /* the second counts the messages or collectives that carried them */
    double instances, transfer_ns, waiting_ns; /* see struct completed_collective */
    double waited_ns;                          /* in wait states; NAN unless those were sought */
};

struct size_bin {
    double messages, bytes, send_ns, receive_ns;
};

struct region_profile {
    const char *name; /* of a call path, with " > " between its regions */
    double visits, inclusive_ns, exclusive_ns, mpi_ns; /* MPI time counts as inclusive alone */
};

typedef ARRAY(struct region_profile) region_list;

/* These three are of useful time alone. */
struct function_profile {
    const char *name, *location;
    const char
        *caller; /* if it has no symbol: the nearest function with one, above most of its time */
    struct sampled_time inclusive, exclusive;
    double load_balance; /* of its inclusive time over the ranks; NAN if its samples are too few */
    /* NULL, or for each cell of ranks (see struct profile) the time of its average rank. */
    struct cell_time {
        float inclusive_s, exclusive_s;
    } * by_cell;
};

/* A node of the call tree. */
struct tree_row {
    const char *name;
    unsigned depth; /* from 0 */
    struct sampled_time inclusive, exclusive;
};

/* The exclusive time of the functions of one source file, or without debug information of one
 * binary. */
struct source_profile {
    const char *name;
    struct sampled_time time;
};

struct function_times {
    bool from_samples; /* and not from regions */
    const char *note;  /* why samples are missing; else empty */
    struct sampled_time all;
    double unknown_ns;                        /* in no known function */
    ARRAY(struct function_profile) functions; /* by falling exclusive time */
    ARRAY(struct source_profile) sources;     /* by falling time */
    bool lacks_symbols;                       /* for a tenth of the time or more */
    ARRAY(struct tree_row) tree; /* depth first, by falling time, without the smallest nodes */
};

/* The calls of one routine along one call path. */
struct site_profile {
    const char *call, *path;
    const char *place; /* the part of the path that tells it from others */
    double count, time_ns, bytes;
};

/* The calls on one file, of POSIX, stdio and MPI alike. */
struct file_profile {
    const char *name;
    double calls, time_ns;
    double bytes[FILE_ACCESSES];
    double longest_ns; /* the most time that a rank spent on it */
    double ranks;
    uint32_t first_rank;
};

static inline const char *work_kind_name(enum work_kind kind)
{
    return kind == WORK_KERNEL ? "kernel" : kind == WORK_COPY ? "copy" : "memset";
}

/* The kernels, copies or memsets of one name. Work that overlaps counts in full. */
struct kernel_profile {
    const char *name;
    enum work_kind kind;
    double count, time_ns, longest_ns, bytes;
    double most_ns; /* on one device */
    size_t places;  /* that are known to launch it */
    /* The one that launches most of its time, as in struct site_profile; NULL if there is none. */
    const char *path, *place;
};

/* A text that is not known is empty. */
struct device_profile {
    const char *name, *model, *node, *address;
    const char *ranks;            /* as in "0-3,8" */
    size_t streams, first_stream; /* the second counts all streams, rank by rank */
    double kernels_ns, copies_ns; /* the second includes memsets */
};

/* Where the host was when it launched some work on a device. */
struct launcher {
    uint32_t call;           /* the routine of the runtime; 0 if it is not known */
    uint32_t site;           /* likewise */
    const uint32_t *regions; /* the routines that are open around the call, the outermost first */
    size_t depth;
};

/* The innermost of them, or 0. */
static inline uint32_t launcher_region(struct launcher launcher)
{
    return launcher.depth ? launcher.regions[launcher.depth - 1] : 0;
}

/* A lister visits all work of a trace, rank by rank and in the order of the launches. */
typedef void work_visitor(void *context, const struct device_work *work, struct launcher launcher);
typedef bool work_lister(const struct trace *trace, work_visitor *visit, void *context,
                         struct error *error);

/* What a summary cannot give is NAN. */
struct rank_profile {
    struct sampled_time useful;
    double mpi_ns, io_ns, calls, bytes; /* MPI-IO is in `mpi_ns`, but of a summary in `io_ns` */
    const char *function; /* that with the most exclusive time; NULL if there is no telling */
};

/* Bin 0 has the empty messages, and bin N those from 2^(N - 1) bytes. */
enum { SIZE_BINS = 65, MOST_MATRIX_SIDE = 256, MOST_MAPPED_SIDE = 1024 };

struct profile {
    struct names names;
    ARRAY(struct call_profile) calls; /* by falling time */
    double mpi_ns;
    struct size_bin sizes[SIZE_BINS];
    size_t side, ranks_per_cell; /* many ranks are taken together, in so many cells */
    struct matrix_cell {
        double messages, bytes;
    } * matrix;                 /* sender * side + receiver */
    region_list regions, paths; /* by falling inclusive time */
    struct function_times code;
    ARRAY(struct site_profile) sites; /* by falling time */
    ARRAY(struct rank_profile) ranks;
    ARRAY(struct file_profile) files;     /* by falling time */
    ARRAY(struct kernel_profile) kernels; /* by falling time */
    double work_ns;                       /* of all of them */
    ARRAY(struct device_profile) devices; /* by their first rank */
};

/* A copy of the text that lives as long as the profile. */
static inline const char *profile_keep(struct profile *profile, const char *text)
{
    return names_text(&profile->names, names_add(&profile->names, text));
}

#endif
