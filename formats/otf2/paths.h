/* Finds the files of an archive that may have been renamed. libotf2 insists on STEM.otf2, STEM.def
 * and STEM/, with one stem and in lower case. Other names are shown to it through symbolic links in
 * a temporary folder. */
#ifndef FORMATS_OTF2_PATHS_H
#define FORMATS_OTF2_PATHS_H

#include "common/staging.h"

struct archive_paths {
    char anchor[PATH_MAX];                        /* the path to give to libotf2 */
    char definitions[PATH_MAX], events[PATH_MAX]; /* the real paths, for messages too */
    char small_anchor[PATH_MAX]; /* see archive_paths_add_small_anchor; else empty */
    bool linked;
    struct staging links;
};

/* Call archive_paths_release afterwards, even if this fails. */
bool archive_paths_find(struct archive_paths *paths, const char *anchor, struct error *error);

/* libotf2 clears a whole chunk for every file of definitions that it opens. Writers choose a chunk
 * that holds a list of all ranks, so reading each rank's few bytes would take quadratic time. This
 * makes a second anchor that declares the smallest chunk, for the files that fit into that. It does
 * nothing if that cannot be written, as the first anchor serves too. */
void archive_paths_add_small_anchor(struct archive_paths *paths, uint64_t definition_chunk_bytes);

void archive_paths_release(struct archive_paths *paths);

#endif
