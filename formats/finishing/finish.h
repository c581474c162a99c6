/* Finishing: turns a folder of journals into an OTF2 archive. It can be killed at any point and run
 * again, because the anchor file is written last, and the journals are removed only once the
 * archive has all that they hold. */
#ifndef FORMATS_FINISHING_FINISH_H
#define FORMATS_FINISHING_FINISH_H

#include "formats/journal/scan.h"

/* Run for each rank as it ends, after its journal is complete: writes the rank's event files, and
 * for the last rank to get here the rest of the archive too. After a failure, the one rank that
 * gets WARNING_MINE from folder_take_warning should call finish_undo. */
bool finish_rank(const char *folder, uint32_t rank, struct error *error);

/* Removes what was written of an archive that is not whole. The journals stay. */
void finish_undo(const char *folder);

/* Like finish_undo, for the folder that finish_folder is working on, if any. For a process that
 * must exit in the middle of it. */
void finish_abandon(void);

enum finish_outcome {
    FINISH_DONE,
    FINISH_RUNNING, /* the job or another command is still writing there; nothing was changed */
    FINISH_FAILED,
};

/* Does all the finishing that the ranks have not done. If the job still runs, it first waits some
 * seconds for it to end. Adds a line for each thing that the archive lacks to `warnings`, which may
 * be NULL. A failure leaves no part of the archive. A compact folder or a summary gets no archive.
 */
enum finish_outcome finish_folder(const char *folder, struct resources resources,
                                  struct names *warnings, struct error *error);

/* Copies the journals of `source` to `folder`, which must be of the same run. */
bool finish_join(const char *folder, const char *source, struct error *error);

/* Removes the trace in the folder and nothing else. Refuses if its job still runs. */
bool finish_discard(const char *folder, struct error *error);

#endif
