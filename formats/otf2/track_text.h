/* A track as the text of properties of its rank: "KIND FIRST TIME VALUE TIME VALUE ...;NAME", each
 * pair as its difference from the one before. FIRST is the number of the piece's first sample in
 * the track. */
#ifndef FORMATS_OTF2_TRACK_TEXT_H
#define FORMATS_OTF2_TRACK_TEXT_H

#include "formats/otf2/definitions.h"

enum { TRACK_PIECE_SAMPLES = 2000 };

/* Times count from `origin_ns`. The caller frees the text; NULL when memory runs out. */
char *track_piece_text(const struct trace *trace, const struct track *track, size_t first,
                       int64_t origin_ns);

/* Adds the piece to the trace. Passes over what it does not understand. False when memory runs out.
 */
bool track_piece_read(struct trace *trace, const struct layout *layout, int32_t rank,
                      const char *text);

#endif
