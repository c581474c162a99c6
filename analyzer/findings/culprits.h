/* Gives a finding the function and the ranks that it blames, and puts them in words. */
#ifndef ANALYZER_FINDINGS_CULPRITS_H
#define ANALYZER_FINDINGS_CULPRITS_H

#include "analyzer/findings/exhibits.h"

/* Blames the ranks whose value exceeds the bar. That of rank R is values[R * stride]. */
void blame_ranks_above(const struct diagnosis *diagnosis, struct finding *finding,
                       const double *values, size_t stride, double bar);

/* Those that have more than half as much as the one with most. */
void blame_ranks_with_most(const struct diagnosis *diagnosis, struct finding *finding,
                           const double *values, size_t stride);

/* For a fault that all have a part in. */
void blame_all_ranks(const struct diagnosis *diagnosis, struct finding *finding);

/* "rank 3", "ranks 0-3, 8", or "ranks 0, 2, 4, 6, 8 and 27 more". */
struct place_text ranks_text(const struct diagnosis *diagnosis, const struct finding *finding);

/* Names the function. Gives "solve (a.c:7)", with what it calls if that is where the time goes, and
 * with a word of doubt if it is a guess. Without a function it gives an empty text. */
struct place_text blame_function(const struct diagnosis *diagnosis, struct finding *finding,
                                 struct blame blame);

/* The same by the name of a phase. */
struct place_text blame_phase(const struct diagnosis *diagnosis, struct finding *finding,
                              uint32_t label);

/* Names the function to change for the costs of calls, which are keyed by place, and gives the
 * costliest place within it. It sets the finding's location and subject too. */
place_id blame_calls(const struct trace *trace, const struct time_by_key *costs,
                     struct finding *finding);

/* "MPI_Send in exchange (halo.c:9)", and the finding's function if that is another. */
struct place_text call_text(const struct trace *trace, place_id place,
                            const struct finding *finding);

/* Appends to the message. */
void finding_say(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
