/* Where an archive's files are. libotf2 insists on STEM.otf2, STEM.def and STEM/, in that case and
 * with one stem. An archive that was renamed is shown to it through links in a temporary folder. */
#ifndef FORMATS_OTF2_PATHS_H
#define FORMATS_OTF2_PATHS_H

#include "common/staging.h"

struct archive_paths {
    char anchor[PATH_MAX];                        /* for libotf2 */
    char definitions[PATH_MAX], events[PATH_MAX]; /* as the user knows them */
    bool linked;
    struct staging links;
};

/* archive_paths_release is due in any case. */
bool archive_paths_find(struct archive_paths *paths, const char *anchor, struct error *error);
void archive_paths_release(struct archive_paths *paths);

#endif
