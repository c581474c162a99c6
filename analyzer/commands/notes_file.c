#include "analyzer/commands/notes_file.h"

#include "common/allocate.h"
#include "common/text.h"
#include "common/utf8.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_KIB = 128, MOST_BYTES = MOST_KIB * 1024 };

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

#define NO_BREAK_SPACE "\xC2\xA0"

/* A no-break space among the marks that begin a heading or an item would hide what the line is. */
static bool clean(char *text, size_t size, struct error *error)
{
    const char *at = text + (text_starts(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0),
               *end = text + size;
    bool among_marks = true;
    for (size_t line = 1, length; at < end; at += length) {
        bool ends_line = *at == '\n' || *at == '\r' || *at == '\f';
        length = text_starts(at, "\r\n") ? 2 : ends_line || *at == '\t' ? 1 : utf8_printable(at);
        if (!length)
            return FAIL(error,
                        "line %zu is not UTF-8 text, or has a control code; save it as plain text "
                        "in that encoding",
                        line);
        line += ends_line;
        const char *plain = ends_line                                        ? "\n"
                            : among_marks && text_starts(at, NO_BREAK_SPACE) ? " "
                                                                             : NULL;
        among_marks = plain || (among_marks && strchr("#*+-. \t0123456789", *at));
        memmove(text, plain ? plain : at, plain ? 1 : length);
        text += plain ? 1 : length;
    }
    *text = '\0';
    return true;
}

char *notes_file_read(const char *path, struct error *error)
{
    char *text = allocate(MOST_BYTES + 2, 1);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, MOST_BYTES + 1, file) : 0;
    bool is_read =
        ((file && !ferror(file)) || FAIL_ERRNO(error, "cannot read it")) &&
        (size <= MOST_BYTES || FAIL(error, "it is longer than the limit of %d KiB", MOST_KIB)) &&
        clean(text, size, error);
    if (file)
        fclose(file);
    if (is_read)
        return text;
    error_prefix(error, "--notes %s", path);
    free(text);
    return NULL;
}
