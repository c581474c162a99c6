#include "tracer/shared/message.h"

#include "common/text.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Standard error may be a pipe that nobody reads or a file at its limit, whose signals kill. */
static void write_without_signals(const char *line, size_t length)
{
    sigset_t before, raised;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &before);
    while (write(STDERR_FILENO, line, length) < 0) {
        if (errno == EINTR)
            continue;
        if (errno == EPIPE || errno == EFBIG)
            sigtimedwait(&raised, NULL, &(struct timespec){0});
        break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void message_write(const char *prefix, const char *format, ...)
{
    int saved_errno = errno, cancelling;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    char line[2048];
    TEXT_PRINT(line, "%s", prefix);
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    va_end(arguments);
    length = strlen(line);
    line[length++] = '\n';
    write_without_signals(line, length);
    pthread_setcancelstate(cancelling, &cancelling);
    errno = saved_errno;
}
