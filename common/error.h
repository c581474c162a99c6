/* The one error convention: a function that can fail returns false (or NULL) and leaves a line in
 * the caller's struct error that names the thing and the cause. Only main prints it and exits. */
#ifndef COMMON_ERROR_H
#define COMMON_ERROR_H

#include <errno.h>
#include <stdbool.h>
#include <string.h>

#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define UNUSED __attribute__((unused))

struct error {
    char text[1024];
};

void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts "CONTEXT: " before the text that is there. */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Macros, so that the compiler sees the false. FAIL_ERRNO adds errno's text after a colon. */
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)
#define FAIL_ERRNO(error, ...)                                                                     \
    (error_set(error, "%s", strerror(errno)), FAIL_IN(error, __VA_ARGS__))
#define FAIL_IN(error, ...) (error_prefix(error, __VA_ARGS__), false)

#endif
