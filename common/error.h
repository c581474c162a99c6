/* The one error convention: a function that can fail returns false (or NULL) and leaves a line in
 * the caller's struct error that names the thing and the cause. Only main prints it and exits. */
#ifndef COMMON_ERROR_H
#define COMMON_ERROR_H

#include <stdbool.h>

#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define UNUSED __attribute__((unused))

struct error {
    char text[1024];
};

void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts "CONTEXT: " before the text that is there. */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Macros, so that the compiler and the linter see the false. */
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)
#define FAIL_IN(error, ...) (error_prefix(error, __VA_ARGS__), false)

#endif
