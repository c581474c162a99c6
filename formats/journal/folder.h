/* The output folder, which the ranks of a run share without talking to each other.
 *
 *   DIR/journal/run         a symbolic link whose target names the run that claimed the folder
 *   DIR/journal/R.journal   rank R's journal
 *   DIR/journal/N.lines     source lines, in a compact folder (lines_file.h)
 *   DIR/journal/unwarned    removed by the first rank that cannot write, which then warns
 *   DIR/journal/mixed       there if two runs with the same name used the folder at once
 *   DIR/traces.otf2, ...    the archive; once it is complete, DIR/journal is removed */
#ifndef FORMATS_JOURNAL_FOLDER_H
#define FORMATS_JOURNAL_FOLDER_H

#include "common/files.h"

#define DEFAULT_FOLDER "poptrace-trace"
#define ARCHIVE_NAME "traces"
#define ARCHIVE_ANCHOR ARCHIVE_NAME ".otf2"
#define ARCHIVE_DEFINITIONS ARCHIVE_NAME ".def"
#define JOURNAL_FOLDER "journal"
#define JOURNAL_EXTENSION ".journal"
#define LINES_EXTENSION ".lines"
#define TEMPORARY_EXTENSION ".part" /* of a temporary folder */

#define MOST_FOLDER_CANDIDATES 1000U

/* The folders that a run tries in turn: DIR for index 0, then DIR.2, DIR.3, ... Where DIR has no
 * name to extend, as with ".", the later ones are DIR/poptrace-trace.2 and so on. */
bool folder_candidate(char path[PATH_MAX], const char *wanted, unsigned index);

bool folder_has_journals(const char *folder);

/* Whether it holds a trace, or other files that a new trace would overwrite. */
bool folder_is_taken(const char *folder);

/* DIR/journal/R followed by the extension. */
bool folder_rank_path(char path[PATH_MAX], const char *folder, uint32_t rank,
                      const char *extension);

/* Creates the rank's journal in the first candidate that is free or belongs to this run, whose path
 * goes to `folder`. Gives the descriptor, or -1 with errno. `begin_wall_ns` is when this process
 * began to start MPI. */
int folder_claim(const char *wanted, const char *run, uint32_t rank, int64_t begin_wall_ns,
                 char folder[PATH_MAX]);

/* Creates the file for the source lines of a set of call sites, which `hash` stands for. Gives the
 * descriptor, or -1 with errno: EEXIST if another rank with the same sites came first. */
int folder_create_lines(const char *folder, uint64_t hash);

bool folder_has_lines(const char *folder);

/* The name of the run that has claimed it, if one has. */
bool folder_read_claim(const char *folder, char run[PATH_MAX]);

bool folder_may_be_mixed(const char *folder);

enum warning_turn { WARNING_MINE, WARNING_GIVEN, WARNING_UNDECIDED };

/* A full or broken disk hits all ranks, but only one should warn: the one that removes the file
 * `unwarned`, which works on a full disk too. UNDECIDED means that even this failed. */
enum warning_turn folder_take_warning(const char *folder);

/* Whether some process has got WARNING_MINE. */
bool folder_had_trouble(const char *folder);

#endif
