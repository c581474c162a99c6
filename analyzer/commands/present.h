/* What most commands do: study the operands, fill a page with the results and print it. */
#ifndef ANALYZER_COMMANDS_PRESENT_H
#define ANALYZER_COMMANDS_PRESENT_H

#include "analyzer/commands/command.h"
#include "analyzer/report/sections/sections.h"

/* Prints the warnings of the runs too. Call study_free even if it fails. */
bool present_study(const struct options *options, struct study *study, struct error *error);

/* Prints the page in the format of --format, and draws its pictures if --plot is given. */
bool present_page(const struct options *options, const struct page *page, struct error *error);

/* Both, with the page that `fill` makes. */
enum exit_status present(const struct options *options, void (*fill)(struct page *page),
                         struct error *error);

/* The format that the ending of `path` names. NULL with the error set if there is none. */
const struct output_format *present_format_of(const char *path, enum format_use use,
                                              const char *command, struct error *error);

/* Writes the page to the file, whole or not at all. `writing` needs no stream. */
bool present_file(struct writing writing, const struct page *page, const char *path,
                  struct error *error);

#endif
