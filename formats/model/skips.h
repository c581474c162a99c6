/* Counts the sends, receives and collectives in an interval that is left out of a trace, for each
 * communicator, peer and tag. The n-th send matches the n-th receive, so without these counts a
 * message with only one end in the interval would make all later ones match wrongly. */
#ifndef FORMATS_MODEL_SKIPS_H
#define FORMATS_MODEL_SKIPS_H

#include "common/map.h"
#include "formats/model/step.h"

/* Adds 1 for a send, receive or collective, or the count of an OP_SKIPPED_*. Ignores other ops, and
 * those with MODE_OPEN. False if the map would get more than `most` entries, or in the recorder if
 * memory runs out. */
bool skips_count(struct map *skips, const struct op *op, size_t most);

/* The entry in which the op was counted. */
struct map_entry *skips_find(const struct map *skips, const struct op *op);

/* The OP_SKIPPED_* that stands for a used entry of the map. */
struct op skips_op(const struct map_entry *entry);

#endif
