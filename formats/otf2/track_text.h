/* Stores a track (formats/model/track.h) as text in properties of its rank, and reads it back.
 *
 * Each property holds a piece of the track: "KIND FIRST TIME VALUE TIME VALUE ...;NAME". FIRST is
 * the index of the piece's first sample, and each pair is a difference from the pair before. */
#ifndef FORMATS_OTF2_TRACK_TEXT_H
#define FORMATS_OTF2_TRACK_TEXT_H

#include "formats/otf2/definitions.h"

enum { TRACK_PIECE_SAMPLES = 2000 };

/* The piece that starts at sample `first`, with times from `origin_ns`. The caller frees it. */
char *track_piece_text(const struct trace *trace, const struct track *track, size_t first,
                       int64_t origin_ns);

/* Adds the piece to the trace, or ignores it if it is malformed. */
void track_piece_read(struct trace *trace, const struct definitions *definitions, int32_t rank,
                      const char *text);

#endif
