/* Turns the events of one location into steps. */
#ifndef FORMATS_OTF2_DECODER_H
#define FORMATS_OTF2_DECODER_H

#include "formats/model/loading.h"
#include "formats/otf2/definitions.h"

struct decoder {
    const struct layout *layout;
    struct thread_load *load;
    const char *path; /* of the event file, for messages */
    bool ours;        /* written in poptrace's dialect */
    bool failed;      /* load->error says why */

    struct step call; /* the outermost open one */
    uint32_t call_depth;
    id_array open;         /* for each open region, the routine + 1 of a wait, or 0 */
    bool waits;            /* `call` is the wait of the innermost */
    bool between_teams;    /* the thread has no work outside regions */
    int64_t fork_ns;       /* of a team that has yet to enter its region, or NO_TIME */
    struct interval flush; /* what is left of the last flush */
    int64_t off_since_ns;

    bool fresh_reading, has_baseline;
    uint64_t reading[MAX_COUNTERS], baseline[MAX_COUNTERS], burst[MAX_COUNTERS];
};

void decoder_init(struct decoder *decoder, const struct layout *layout, struct thread_load *load,
                  const char *path, bool ours);

/* The callbacks take a struct decoder as their user data. NULL when memory runs out. */
OTF2_EvtReaderCallbacks *decoder_callbacks(void);

/* Due in any case. Closes what the last event left open, and is false if the decoder failed. */
bool decoder_finish(struct decoder *decoder);

#endif
