/* Counts the sends, receives and collectives of a stretch that is left out of a trace. Messages
 * match by their order, so without the counts one that crosses the stretch's end would shift all
 * later ones. */
#ifndef FORMATS_MODEL_SKIPS_H
#define FORMATS_MODEL_SKIPS_H

#include "common/map.h"
#include "formats/model/step.h"

/* Counts an op that has its envelope, or adds the count of an OP_SKIPPED_*. Other ops are passed
 * over. False if that would take more than `most` entries. */
bool skips_count(struct map *skips, const struct op *op, size_t most);

/* The entry in which the op was counted. */
struct map_entry *skips_find(const struct map *skips, const struct op *op);

/* The op for an entry that is not vacant. */
struct op skips_op(const struct map_entry *entry);

#endif
