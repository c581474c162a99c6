/* Frames as text, for the journal and for the files of source lines. A frame is the fields of
 * struct frame_source in their order, each ended by FIELD_END, with numbers in decimal. Where
 * functions were inlined, one address has several frames, the outermost first. */
#ifndef FORMATS_JOURNAL_FRAME_CODEC_H
#define FORMATS_JOURNAL_FRAME_CODEC_H

#include "formats/model/call_tree.h"

#define FIELD_END '\x1F'

/* Appends the frame to `text`, which then ends in a zero byte. False if memory runs out. */
bool frame_encode(byte_array *text, const struct frame_source *frame);

/* Takes the first frame off `*text`, which it overwrites and points into. False if there is none.
 */
bool frame_decode(char **text, struct frame_source *frame);

#endif
