/* What some writers of trace files show, but only analyses can tell. formats/ may not call those,
 * so the caller of a writer passes it in. */
#ifndef FORMATS_MODEL_DERIVED_H
#define FORMATS_MODEL_DERIVED_H

#include "formats/model/interval_log.h"
#include "formats/model/message.h"

struct derived {
    message_lister *list_messages;
    /* NULL, or each thread's bursts that are in a phase. The value is an id in `phase_names`. */
    struct interval_log *phase_bursts;
    const struct names *phase_names;
};

#endif
