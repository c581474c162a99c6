/* Writes a line to standard error without disturbing the user's job. */
#ifndef TRACER_SHARED_MESSAGE_H
#define TRACER_SHARED_MESSAGE_H

#include "common/error.h"

/* It takes no lock of stdio, raises no signal, is no cancellation point, and keeps errno. */
void message_write(const char *prefix, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
