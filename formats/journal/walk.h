/* Turns the records of one thread of a journal into steps, in nanoseconds and with the journal's
 * own ids. If the thread stopped inside a call or while switched off, that becomes a step too. The
 * last step is STEP_END. The recorder's own time is taken out of the bursts. */
#ifndef FORMATS_JOURNAL_WALK_H
#define FORMATS_JOURNAL_WALK_H

#include "formats/journal/reader.h"

struct journal_visitor {
    void *context;
    void (*begin)(void *context, int64_t begin_ns);
    bool (*step)(void *context, const struct step *step); /* false fails the walk */
    /* Comes before the step that ends its burst. May be NULL. */
    void (*sample)(void *context, int64_t time_ns, uint32_t site);
};

/* *damaged says that records had to be left out. A thread that never began gives nothing. */
bool journal_walk(const struct journal *journal, size_t thread,
                  const struct journal_visitor *visitor, bool *damaged);

#endif
