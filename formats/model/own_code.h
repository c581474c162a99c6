/* Tells the application's own functions from those of the system, and from its wrappers of MPI. */
#ifndef FORMATS_MODEL_OWN_CODE_H
#define FORMATS_MODEL_OWN_CODE_H

#include "formats/model/call_tree.h"

/* Whether it belongs to the system, a language's runtime or a numerical library. */
bool function_is_foreign(const struct call_tree *tree, uint32_t function);

/* The innermost site of a call's path that has a symbol, and is neither foreign nor a wrapper by
 * its name, such as "mp_bcast". It is the site itself if there is no such. */
uint32_t site_beyond_wrappers(const struct call_tree *tree, uint32_t site);

#endif
