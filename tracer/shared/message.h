/* Writes a line to standard error without disturbing the user's job. */
#ifndef TRACER_SHARED_MESSAGE_H
#define TRACER_SHARED_MESSAGE_H

#include "common/error.h"

#include <stdarg.h>

/* In one write. It takes no lock of stdio, raises no signal, and leaves errno alone. */
void message_write(const char *prefix, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

#endif
