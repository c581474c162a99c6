#include "common/utf8.h"

#include "common/allocate.h"

#include <stdint.h>
#include <string.h>

size_t utf8_printable(const char *text)
{
    static const uint32_t least[] = {0, 0x20, 0xA0, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return bytes[0] >= least[1] && bytes[0] != 0x7F;
    size_t length = bytes[0] >= 0xF8   ? 0
                    : bytes[0] >= 0xF0 ? 4
                    : bytes[0] >= 0xE0 ? 3
                    : bytes[0] >= 0xC0 ? 2
                                       : 0;
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    return code >= least[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length
                                                                                         : 0;
}

char *utf8_clean(const char *text)
{
    char *copy = allocated(strdup(text));
    for (char *at = copy; *at;) {
        size_t length = utf8_printable(at);
        if (!length)
            *at = '?';
        at += length ? length : 1;
    }
    return copy;
}

size_t utf8_width(const char *text)
{
    size_t width = 0;
    for (; *text; width++) {
        size_t length = utf8_printable(text);
        text += length ? length : 1;
    }
    return width;
}
