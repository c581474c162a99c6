#include "formats/journal/frame_codec.h"

#include "common/text.h"

#include <inttypes.h>
#include <string.h>

static bool put_text(byte_array *text, const char *field)
{
    bool put = true;
    for (; field && *field; field++)
        put &= ARRAY_PUSH(text, *field == FIELD_END ? '?' : (uint8_t)*field);
    return put && ARRAY_PUSH(text, FIELD_END);
}

static bool put_number(byte_array *text, uint64_t number)
{
    char digits[24];
    TEXT_PRINT(digits, "%" PRIu64, number);
    return put_text(text, digits);
}

bool frame_encode(byte_array *text, const struct frame_source *frame)
{
    text->count -= text->count > 0;
    return put_text(text, frame->function) && put_text(text, frame->function_file) &&
           put_number(text, frame->function_line) && put_text(text, frame->file) &&
           put_number(text, frame->line) && put_number(text, frame->address) && ARRAY_PUSH(text, 0);
}

bool frame_decode(char **text, struct frame_source *frame)
{
    char *fields[6];
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        char *end = strchr(fields[i] = *text, FIELD_END);
        if (!end)
            return false;
        *end = '\0';
        *text = end + 1;
    }
    *frame = (struct frame_source){fields[0],
                                   fields[1],
                                   (uint32_t)strtoul(fields[2], NULL, 10),
                                   fields[3],
                                   (uint32_t)strtoul(fields[4], NULL, 10),
                                   strtoull(fields[5], NULL, 10)};
    return true;
}
