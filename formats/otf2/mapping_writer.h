/* Writes the .def file of each thread. It holds the tables by which readers translate the ids in a
 * rank's events to those of the archive. */
#ifndef FORMATS_OTF2_MAPPING_WRITER_H
#define FORMATS_OTF2_MAPPING_WRITER_H

#include "formats/otf2/definition_writer.h"

/* The most ids that the tables of one thread hold together. */
size_t mappings_most_ids(const struct archive_contents *contents);

/* `counter_sets` gets the distinct lists of counters, as nodes may differ in theirs. With `teams`,
 * each rank has a communicator for its threads. */
bool mappings_write(const struct archive_parts *parts, const struct archive_contents *contents,
                    uint64_t definition_chunk_bytes, bool teams, struct names *counter_sets,
                    struct error *error);

#endif
