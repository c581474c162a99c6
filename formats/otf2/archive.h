/* An OTF2 archive that is open for writing, with little memory and no surprise flush records. */
#ifndef FORMATS_OTF2_ARCHIVE_H
#define FORMATS_OTF2_ARCHIVE_H

#include "formats/otf2/extensions.h"

/* Creates FOLDER/NAME.otf2 and its companions. Archives whose files are to be merged must be given
 * the same number of ranks, which decides the size of their chunks. `writers` says how many such
 * archives grow on the disk at once, and they then leave its reserve alone (common/disk.h); 0
 * may fill it. A thread writes one archive at a time. */
OTF2_Archive *archive_create(const char *folder, const char *name, size_t ranks, uint32_t writers,
                             struct error *error);

/* Closes it in any case. `written` is the outcome so far; so is the result. */
bool archive_close(OTF2_Archive *archive, bool written, struct error *error);

/* True for OTF2_SUCCESS; else sets the error. */
bool archive_check(OTF2_ErrorCode code, struct error *error);

/* Whether a file of the archive was written to its end. libotf2
 * does not report every write that fails. */
bool archive_check_file(const char *path, struct error *error);

/* As in Score-P's archives. */
static inline OTF2_LocationRef archive_location(int32_t rank, uint32_t thread_index)
{
    return (uint64_t)thread_index << 32 | (uint32_t)rank;
}

/* The ids that events and definitions share. A site is the string of the same number; regions are
 * the trace's routines after one for each kind of step; groups follow these two. */
enum { GROUP_LOCATIONS, GROUP_SELF, FIRST_GROUP };
enum { FIRST_ROUTINE_REGION = STEP_IDLE - STEP_IO + 1 };
enum { COUNTER_SET = 0, CARRIER_PARAMETER = 0, EMPTY_STRING = 0 };

/* The strings are the sites, the name of the first attribute, and then the program's path. */
static inline OTF2_StringRef archive_program_string(size_t site_count)
{
    return (OTF2_StringRef)site_count + 1;
}

#endif
