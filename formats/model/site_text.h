/* The parts of a call tree in words. A file appears by its base name, with as many of its folders
 * as it takes to tell it from the tree's other files. */
#ifndef FORMATS_MODEL_SITE_TEXT_H
#define FORMATS_MODEL_SITE_TEXT_H

#include "formats/model/call_tree.h"

struct site_text {
    char text[1024];
};

const char *file_short_name(const struct call_tree *tree, uint32_t file);

bool function_lacks_symbol(const struct call_tree *tree, uint32_t function);

/* "solve.c:12" or "libsolve.so", where the function is defined. Empty if that is not known. */
struct site_text function_location(const struct call_tree *tree, uint32_t function);

/* "solve (main.c:12)", "solve (app+0x1234)", or without a symbol "app+0x1234". */
struct site_text frame_text(const struct call_tree *tree, uint32_t frame);

/* The frame that tells a call site from others. If several paths reach the call through a wrapper,
 * that is the wrapper's caller: "chemistry (step.c:15) via global_sum (comm.c:9)". The frames at
 * which paths part again further out follow: "... under step.c:52, main (main.c:40)". */
struct site_text site_text(const struct call_tree *tree, uint32_t site);

/* The innermost caller at which the paths of calls through this frame part, or 0. */
uint32_t site_first_parting(const struct call_tree *tree, uint32_t site);

/* A hash that is the same in other runs of the program, whose trees have other numbers and may have
 * other paths.
 */
uint64_t site_hash(const struct call_tree *tree, uint32_t site);

/* All frames of the site, the outermost first, with " > " between them. The caller frees it. */
char *site_path(const struct call_tree *tree, uint32_t site);

#endif
