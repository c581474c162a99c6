/* Encodes the definitions of a trace, which are all but its steps and device work, as bytes. They
 * are stored in the index of a pack and in the Paraver files that poptrace writes. */
#ifndef FORMATS_MODEL_DEFINITIONS_CODEC_H
#define FORMATS_MODEL_DEFINITIONS_CODEC_H

#include "formats/model/trace.h"

/* After one read has failed, all later ones fail and give 0, so a caller checks once at the end. */
struct codec_in {
    const uint8_t *at, *end;
    bool failed;
};

void codec_put(byte_array *out, uint64_t number);
void codec_put_time(byte_array *out, int64_t time_ns);

/* Gives 0 and fails if the number is not below `limit`. */
uint64_t codec_get(struct codec_in *in, uint64_t limit);
int64_t codec_get_time(struct codec_in *in);

/* Reads the length of a list. It fails if fewer bytes than that are left, so a damaged length
 * cannot cause a huge allocation. */
size_t codec_get_count(struct codec_in *in);

/* The call tree alone, as OTF2 stores it. The second fills one that has just been initialized. */
void call_tree_put(byte_array *out, const struct call_tree *tree);
void call_tree_get(struct codec_in *in, struct call_tree *tree);

/* Where only text can be stored, bytes are written as two hexadecimal digits each. `text` needs
 * room for those and a zero byte. The second appends to `bytes`, and fails on any other character.
 */
void codec_to_hex(const uint8_t *bytes, size_t count, char *text);
bool codec_from_hex(const char *text, byte_array *bytes);

void definitions_put(byte_array *out, const struct trace *trace);

/* Fills an empty trace, and checks that every id is in range. Its threads get no steps. */
bool definitions_get(struct codec_in *in, struct trace *trace, struct error *error);

#endif
