/* Lays out the call tree of a profile. */
#ifndef ANALYZER_PROFILE_TREE_ROWS_H
#define ANALYZER_PROFILE_TREE_ROWS_H

#include "analyzer/results/profile.h"

/* Fills profile->code.tree, once code.all is set. Nodes under a thousandth of that are left out. */
void tree_rows_make(const struct function_tree *tree, struct profile *profile);

#endif
