/* Small string helpers. */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

/* sprintf into a new string, which the caller frees. */
char *text_format(const char *format, ...) PRINTF_LIKE(1, 2);

/* snprintf that says whether the text fitted. */
bool text_print(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
#define TEXT_PRINT(buffer, ...) text_print(buffer, sizeof(buffer), __VA_ARGS__)

/* Frees *owned and puts a copy of `text` there. */
bool text_replace(char **owned, const char *text);

bool text_starts(const char *text, const char *prefix);

/* Ignores the case of ASCII letters, as it serves for file extensions. */
bool text_ends(const char *text, const char *suffix);

/* The 64-bit FNV-1a hash. Files store it, so it must not change. */
uint64_t bytes_hash(const void *bytes, size_t size);
uint64_t text_hash(const char *text);

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif
