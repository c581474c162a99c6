/* The output folder, which the ranks of a run share without talking to each other.
 *
 *   DIR/journal/run         a symbolic link whose target names the run that claimed the folder
 *   DIR/journal/R.journal   rank R's journal
 *   DIR/journal/unwarned    there until a rank has had trouble with the folder
 *   DIR/journal/mixed       there if two runs of one name took the folder at once
 *   DIR/traces.otf2, ...    the archive; once it is whole, DIR/journal goes */
#ifndef FORMATS_JOURNAL_FOLDER_H
#define FORMATS_JOURNAL_FOLDER_H

#include "common/files.h"

#define DEFAULT_FOLDER "poptrace-trace"
#define ARCHIVE_NAME "traces"
#define ARCHIVE_ANCHOR ARCHIVE_NAME ".otf2"
#define ARCHIVE_DEFINITIONS ARCHIVE_NAME ".def"
#define JOURNAL_FOLDER "journal"
#define JOURNAL_EXTENSION ".journal"
#define WORKSHOP_EXTENSION ".part" /* of a folder in which files are made before they are moved */

#define MOST_FOLDER_CANDIDATES 1000U

/* DIR for the first, then DIR.2, DIR.3, ... A DIR such as . has no name to extend, and those after
 * it lie within it. */
bool folder_candidate(char path[PATH_MAX], const char *wanted, unsigned index);

bool folder_has_journals(const char *folder);

/* Whether it holds a trace, or anything under the names that one would take. */
bool folder_is_taken(const char *folder);

/* DIR/journal/R followed by the extension. */
bool folder_rank_path(char path[PATH_MAX], const char *folder, uint32_t rank,
                      const char *extension);

/* Creates the rank's journal in the first candidate that is free or belongs to this run, whose path
 * goes to `folder`. Gives the descriptor, or -1 with errno. `begin_wall_ns` is when this process
 * began to start MPI. */
int folder_claim(const char *wanted, const char *run, uint32_t rank, int64_t begin_wall_ns,
                 char folder[PATH_MAX]);

/* The name of the run that has claimed it, if one has. */
bool folder_read_claim(const char *folder, char run[PATH_MAX]);

bool folder_may_be_mixed(const char *folder);

enum warning_turn { WARNING_MINE, WARNING_GIVEN, WARNING_UNDECIDED };

/* Trouble with the folder strikes all ranks, and one of them should say so. The right to do it is a
 * file that the first removes, because that works on a full disk. */
enum warning_turn folder_take_warning(const char *folder);

/* Whether that right has been taken. */
bool folder_had_trouble(const char *folder);

#endif
