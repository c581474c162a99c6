#include "analyzer/commands/console.h"

#include "analyzer/report/escape.h"
#include "common/launcher.h"
#include "common/progress.h"
#include "common/staging.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sigset_t watched;
static bool bar_is_drawn;
static size_t warning_count;

static void erase_bar(void)
{
    if (bar_is_drawn)
        fputs("\r\033[K", stderr);
    fflush(stderr);
    bar_is_drawn = false;
}

static void draw_bar(void)
{
    static const char full[] = "##############################";
    const int width = (int)strlen(full);
    double fraction;
    const char *label = progress_peek(&fraction);
    if (!label)
        return;
    fprintf(stderr, "\r%-17s [%-*.*s] %3.0f%%\033[K", label, width, (int)(fraction * width), full,
            100 * fraction);
    fflush(stderr);
    bar_is_drawn = true;
}

/* Under mpirun the descriptor looks like a terminal even if mpirun's output goes to a file. */
static bool is_capable_terminal(int fd)
{
    const char *term = getenv("TERM");
    return isatty(fd) && !(term && strcmp(term, "dumb") == 0) && launcher_rank() < 0;
}

static void *watch(void *unused UNUSED)
{
    enum { QUIET_TICKS = 4 };
    const struct timespec tick = {0, 100000000};
    bool draws = is_capable_terminal(STDERR_FILENO);
    int number;
    for (unsigned ticks = 0; (number = sigtimedwait(&watched, NULL, &tick)) < 0; ticks++) {
        pthread_mutex_lock(&lock);
        if (draws && ticks >= QUIET_TICKS)
            draw_bar();
        pthread_mutex_unlock(&lock);
    }
    /* The lock is kept, so that no other thread reports what the clean-up does to its files. */
    pthread_mutex_lock(&lock);
    erase_bar();
    staging_abandon();
    pthread_sigmask(SIG_UNBLOCK, &watched, NULL);
    raise(number);
    return NULL;
}

void console_start(void)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    sigemptyset(&watched);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&watched, endings[i]);
    }
    /* A file that passes `ulimit -f` is then an error like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    pthread_t thread;
    pthread_sigmask(SIG_BLOCK, &watched, NULL);
    if (pthread_create(&thread, NULL, watch, NULL) == 0)
        pthread_detach(thread);
    else
        pthread_sigmask(SIG_UNBLOCK, &watched, NULL);
}

void console_hide_progress(void)
{
    pthread_mutex_lock(&lock);
    progress_stage(NULL, 0);
    erase_bar();
    pthread_mutex_unlock(&lock);
}

void console_error(const char *text)
{
    console_hide_progress();
    fputs("poptrace: ", stderr);
    put_plain(stderr, text);
    fputc('\n', stderr);
}

/* Open MPI 5's mpirun may put a line of standard error into the middle of a line of standard
 * output. So wait, for up to five seconds, until it has read the warnings. */
static void let_launcher_read(void)
{
    int unread = 0;
    for (int tries = 0; tries < 5000 && ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0;
         tries++)
        usleep(1000);
}

void console_warn_all(const char *subject, const struct names *warnings)
{
    console_hide_progress();
    for (size_t i = 0; i < warnings->count; i++) {
        fputs("poptrace: warning: ", stderr);
        put_plain(stderr, subject);
        fputs(": ", stderr);
        put_plain(stderr, names_text(warnings, i));
        fputc('\n', stderr);
    }
    warning_count += warnings->count;
    if (launcher_rank() >= 0)
        let_launcher_read();
}

size_t console_warning_count(void)
{
    return warning_count;
}

bool console_has_colour(void)
{
    const char *no_colour = getenv("NO_COLOR");
    return is_capable_terminal(STDOUT_FILENO) && !(no_colour && *no_colour);
}
