/* Turns a folder of journals into an OTF2 archive. The anchor file appears last and the journals go
 * only when the archive has all that they hold, so it can be killed at any point and done again. */
#ifndef FORMATS_FINISHING_FINISH_H
#define FORMATS_FINISHING_FINISH_H

#include "formats/journal/scan.h"

/* For a rank that has sealed its journal: encodes it, and if it is the last, completes the archive.
 * After a failure, the rank that gets folder_take_warning's turn calls finish_undo. */
bool finish_rank(const char *folder, uint32_t rank, struct error *error);

/* Removes what was written of an archive that is not whole. The journals stay. */
void finish_undo(const char *folder);

/* The same from within finish_folder, for a process that is about to exit. */
void finish_abandon(void);

enum finish_outcome {
    FINISH_DONE,
    FINISH_RUNNING, /* the job, or another command, is at work there; nothing was touched */
    FINISH_FAILED,
};

/* Does whatever is left, after some seconds' wait for a job that has not ended. Adds what the
 * archive lacks to `warnings`, which may be NULL. A failure leaves no part of the archive. */
enum finish_outcome finish_folder(const char *folder, struct resources resources,
                                  struct names *warnings, struct error *error);

/* Copies the journals of `source` to `folder`, which must be of the same run. */
bool finish_join(const char *folder, const char *source, struct error *error);

/* Removes the trace in the folder and nothing else. Refuses if its job still runs. */
bool finish_discard(const char *folder, struct error *error);

#endif
