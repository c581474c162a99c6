/* Gives out the steps of one thread of a journal, in nanoseconds and with the journal's own ids.
 * The last is STEP_END. Before it comes the call or the gap that the thread was in when it stopped.
 */
#ifndef FORMATS_JOURNAL_WALK_H
#define FORMATS_JOURNAL_WALK_H

#include "formats/journal/reader.h"

struct journal_visitor {
    void *context;
    void (*begin)(void *context, int64_t begin_ns);
    bool (*step)(void *context,
                 const struct step *step); /* false ends the walk, which then fails */
};

/* *damaged says that records had to be left out. A thread that never began gives nothing. */
bool journal_walk(const struct journal *journal, size_t thread,
                  const struct journal_visitor *visitor, bool *damaged, struct error *error);

#endif
