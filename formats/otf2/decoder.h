/* Turns the OTF2 events of one thread into steps. */
#ifndef FORMATS_OTF2_DECODER_H
#define FORMATS_OTF2_DECODER_H

#include "formats/model/loading.h"
#include "formats/otf2/local_definitions.h"

struct decoder {
    const struct definitions *definitions;
    struct local_definitions local; /* for the caller to fill; libotf2 must not map ids too */
    struct thread_load *load;
    const char *path;    /* of the event file, for messages */
    bool has_extensions; /* poptrace wrote the archive: see extensions.h */
    bool failed;         /* load->error says why */

    /* A wait is a region in which the thread is idle, such as an OpenMP barrier. */
    struct step call;      /* the outermost MPI call or the wait that is under way */
    uint32_t call_depth;   /* 0 if there is none; more than 1 in nested MPI calls */
    id_array open;         /* for each open region: its routine + 1 if it is a wait, else 0 */
    bool waits;            /* `call` is a wait */
    bool between_teams;    /* outside all regions the thread is idle, as an OpenMP worker is */
    int64_t fork_ns;       /* of a team that has yet to enter its region, or NO_TIME */
    struct interval flush; /* the part of the last buffer flush that is not yet in a step */
    int64_t off_since_ns;  /* when measurement was switched off, or NO_TIME */
    struct op file_access; /* between its IoOperationBegin and IoOperationComplete */

    /* Counters are running totals. A burst's are the `reading` at its end less the `baseline`. */
    bool fresh_reading, has_baseline;
    uint64_t reading[MAX_COUNTERS], baseline[MAX_COUNTERS], burst[MAX_COUNTERS];
    uint64_t announced[MAX_COUNTERS]; /* the growth that the last event gave for until the next */
};

void decoder_init(struct decoder *decoder, const struct definitions *definitions,
                  struct thread_load *load, const char *path, bool has_extensions);

/* The callbacks take a struct decoder as their user data. The caller deletes them. */
OTF2_EvtReaderCallbacks *decoder_callbacks(void);

/* Ends the step that the last event left open, and frees the decoder. Call it after a failure too;
 * it then gives false. */
bool decoder_finish(struct decoder *decoder);

#endif
