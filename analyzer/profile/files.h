/* Adds up a profile's files: first those of one rank, and then those of all. */
#ifndef ANALYZER_PROFILE_FILES_H
#define ANALYZER_PROFILE_FILES_H

#include "analyzer/results/profile.h"

/* Of the rank at hand. It starts as zeros. */
struct file_tally {
    ARRAY(struct file_sums) sums;
    struct map index; /* from a file to its place in `sums` + 1 */
};

/* Takes the step's OP_FILE ops, which share its time. */
void file_tally_add(struct file_tally *tally, const struct step *step, double time_ns);

/* Appends the sums to the buffer, and empties the tally. */
void file_tally_hand_over(struct file_tally *tally, byte_array *buffer);

/* Adds what one rank has handed over to profile->files, which has an entry for each file of the
 * trace until files_finish. */
void files_merge(struct profile *profile, size_t rank, const void **at);
void files_finish(const struct trace *trace, struct profile *profile);

#endif
