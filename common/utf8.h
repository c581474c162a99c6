/* Makes text safe to print: a name in a trace may hold terminal control codes or invalid UTF-8. */
#ifndef COMMON_UTF8_H
#define COMMON_UTF8_H

#include <stddef.h>

/* The length of the printable character at `text`; 0 for a control code or an invalid byte. */
size_t utf8_printable(const char *text);

/* A copy with '?' for each byte that is not part of a printable character. The caller frees it. */
char *utf8_clean(const char *text);

/* How many characters that copy would have. */
size_t utf8_width(const char *text);

#endif
