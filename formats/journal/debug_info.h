/* Reads the symbols and the DWARF of one binary with libdw, which also finds its separate debug
 * file where one is installed. */
#ifndef FORMATS_JOURNAL_DEBUG_INFO_H
#define FORMATS_JOURNAL_DEBUG_INFO_H

#include "common/binary.h"
#include "formats/model/call_tree.h"

struct debug_info;

/* NULL if it cannot be read. Sets `lost` if that is because the build with that id is gone. */
struct debug_info *debug_info_open(const char *path, struct binary_id id, bool *lost);
void debug_info_close(struct debug_info *info);

/* Appends the frames at the address to `text` (frame_codec.h): its function, and if `is_exact`
 * those inlined there, with their lines. Otherwise the line is the function's first. `bare` gives
 * what the binary does not tell. */
void debug_info_describe(struct debug_info *info, uint64_t address, bool is_exact,
                         struct frame_source bare, byte_array *text);

#endif
