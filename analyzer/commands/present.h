/* The way of most commands: study the operands, warn, fill a page and print it. */
#ifndef ANALYZER_COMMANDS_PRESENT_H
#define ANALYZER_COMMANDS_PRESENT_H

#include "analyzer/commands/command.h"
#include "analyzer/report/writers/json.h"

/* Prints the warnings of the runs too. study_free is due in any case. */
bool present_study(const struct options *options, struct study *study, struct error *error);

/* In the format that the options ask for, and with its pictures if they name a folder. */
bool present_page(const struct options *options, struct page *page, enum json_shape shape,
                  struct error *error);

enum exit_status present(const struct options *options, void (*fill)(struct page *page),
                         enum json_shape shape, struct error *error);

#endif
