#include "tracer/launcher/child.h"

#include "formats/base/array.h"
#include "tracer/launcher/run.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

int child_execute(char **command)
{
    execvp(command[0], command);
    int cause = errno;
    say("cannot run %s: %s", command[0], strerror(cause));
    return cause == ENOENT ? 127 : 126;
}

/* A signal to the whole group or job reaches the command by itself, and a second SIGTERM often
 * means "skip the checkpoint". Such a signal also reaches the witness, a process that nobody has
 * reason to name. It is asked for a signal's number, and answers whether it got that too. */
struct witness {
    pid_t id;
    int line;
};

/* So that a search for the launcher by its name or command line does not find the witness too. */
static void disguise(char **command)
{
    enum { LONGEST_LINE = 1 << 22 };
    char *first = program_invocation_name, *last = first;
    for (; *command; command++)
        last = (uintptr_t)*command - (uintptr_t)first < LONGEST_LINE ? *command : last;
    size_t size = (size_t)(last - first) + strlen(last);
    strncpy(first, "signal-witness", size);
    prctl(PR_SET_NAME, "signal-witness");
}

static void testify(int line)
{
    enum { PATIENCE_NS = 100000000 };
    for (char number; read(line, &number, 1) == 1;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        bool got = sigtimedwait(&wanted, NULL, &(struct timespec){0, PATIENCE_NS}) > 0;
        send(line, &got, 1, MSG_NOSIGNAL);
    }
}

/* The signals are blocked. Without a witness, every one is passed on. */
static struct witness witness_start(char **command)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct witness){-1, -1};
    pid_t id = fork();
    if (id == 0) {
        close(ends[0]);
        disguise(command);
        testify(ends[1]);
        _exit(0);
    }
    close(ends[1]);
    return (struct witness){id, ends[0]};
}

static bool witness_saw(struct witness witness, int signal_number)
{
    bool got = false;
    return send(witness.line, &(char){(char)signal_number}, 1, MSG_NOSIGNAL) == 1 &&
           read(witness.line, &got, 1) == 1 && got;
}

static void witness_dismiss(struct witness witness)
{
    if (witness.line >= 0)
        close(witness.line);
    if (witness.id > 0)
        waitpid(witness.id, NULL, 0);
}

int child_supervise(char **command)
{
    static const int relayed[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGXCPU, SIGCHLD};
    sigset_t watched, before;
    sigemptyset(&watched);
    for (size_t i = 0; i < COUNT_OF(relayed); i++)
        sigaddset(&watched, relayed[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &watched, &before);
    pid_t child = fork();
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        _exit(child_execute(command));
    }
    int status = -1, cause = errno;
    struct witness witness = witness_start(command);
    while (child > 0 && waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t origin;
        if (sigwaitinfo(&watched, &origin) <= 0 || origin.si_signo == SIGCHLD)
            continue;
        bool arrived = witness_saw(witness, origin.si_signo) && getpgid(child) == getpgrp();
        /* Those from the terminal have a positive code. */
        if (!arrived && origin.si_code <= 0)
            kill(child, origin.si_signo);
    }
    witness_dismiss(witness);
    sigprocmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return status;
}
