/* Builds the tree of the application's own functions. */
#ifndef ANALYZER_PHASES_CODE_H
#define ANALYZER_PHASES_CODE_H

#include "analyzer/results/code_tree.h"
#include "formats/model/own_code.h"
#include "simulator/replay/burst.h"

struct code_tree code_tree_new(void);

/* These two add the node if it is new. A region, such as an instrumented function, lies directly
 * under the root. */
uint32_t code_node_of_site(struct code_tree *code, const struct trace *trace, uint32_t site);
uint32_t code_node_of_region(struct code_tree *code, const struct trace *trace, uint32_t routine);

/* Guesses where a burst between two places runs: in the function that the thread entered between
 * them, or else in the innermost that both lie in. */
uint32_t code_node_between(struct code_tree *code, const struct trace *trace, place_id before,
                           place_id after);

/* For each node of `code`, the node of `other` that has the same path, or NO_ID. The caller frees
 * it. */
uint32_t *code_tree_match(const struct code_tree *code, const struct code_tree *other);

/* "solve (solve.c:12)", or the name alone. */
struct place_text code_text(const struct code_tree *code, uint32_t node);

#endif
