/* The files DIR/journal/N.lines, by which a compact folder has its source lines where its binaries
 * are not. After LINES_MAGIC, each entry is the key of a module (bytes_hash of its CHUNK_MODULE),
 * the code_key of an address, and its frames (frame_codec.h) with a zero byte. The keys are 64 bits
 * each. In version 1 the frames are a text such as "solve (main.c:12)". A file that is cut short
 * still gives its whole entries. */
#ifndef FORMATS_JOURNAL_LINES_FILE_H
#define FORMATS_JOURNAL_LINES_FILE_H

#include "common/names.h"

#define LINES_MAGIC "POPLIN2\n"
#define LINES_MAGIC_1 "POPLIN1\n"

struct stored_lines {
    struct map text_of_site; /* to its id + 1 */
    struct names texts;
};

/* Adds the entries of all such files that can be read. */
void lines_file_read_all(const char *folder, struct stored_lines *lines);

/* Appends an entry to the bytes of a file, which start empty. */
void lines_file_append(byte_array *file, uint64_t module_key, uint64_t address, const char *text);

void stored_lines_add(struct stored_lines *lines, uint64_t module_key, uint64_t address,
                      const char *text);

/* NULL if there is none. */
const char *stored_lines_find(const struct stored_lines *lines, uint64_t module_key,
                              uint64_t address);

void stored_lines_free(struct stored_lines *lines);

#endif
