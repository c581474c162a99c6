#include "tracer/launcher/child.h"

#include "common/array.h"
#include "tracer/launcher/run.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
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

/* A signal that was sent to `record` alone must be passed on. One to the whole process group or job
 * must not: the command has it already, and a second SIGTERM often means "skip the checkpoint". The
 * witness tells the two apart. It is an idle child that nobody signals by itself, and it answers
 * over a socket whether it got a given signal too. */
struct witness {
    pid_t id;
    int socket;
};

/* Overwrites the name and command line, so that `pkill` of `record` does not hit the witness
 * too. */
static void rename_witness(char **command)
{
    enum { LONGEST_LINE = 1 << 22 };
    char *first = program_invocation_name, *last = first;
    for (; *command; command++)
        last = (uintptr_t)*command - (uintptr_t)first < LONGEST_LINE ? *command : last;
    size_t size = (size_t)(last - first) + strlen(last);
    strncpy(first, "signal-witness", size);
    prctl(PR_SET_NAME, "signal-witness");
}

static void witness_answer(int socket)
{
    enum { TIMEOUT_NS = 100000000 };
    for (char number; read(socket, &number, 1) == 1;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        bool got = sigtimedwait(&wanted, NULL, &(struct timespec){0, TIMEOUT_NS}) > 0;
        send(socket, &got, 1, MSG_NOSIGNAL);
    }
}

/* Call it with the signals blocked. If it fails, every signal is passed on. */
static struct witness witness_start(char **command)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct witness){-1, -1};
    pid_t id = fork();
    if (id == 0) {
        close(ends[0]);
        rename_witness(command);
        witness_answer(ends[1]);
        _exit(0);
    }
    close(ends[1]);
    return (struct witness){id, ends[0]};
}

static bool witness_saw(struct witness witness, int signal_number)
{
    bool got = false;
    return send(witness.socket, &(char){(char)signal_number}, 1, MSG_NOSIGNAL) == 1 &&
           read(witness.socket, &got, 1) == 1 && got;
}

static sigset_t watched, original_mask;

/* From here on no signal that users send ends this process. They are taken in await_child. */
static pid_t start_child(void)
{
    static const int relayed[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGXCPU, SIGPIPE, SIGXFSZ, SIGCHLD};
    if (!sigismember(&watched, SIGCHLD)) {
        for (size_t i = 0; i < COUNT_OF(relayed); i++)
            sigaddset(&watched, relayed[i]);
        signal(SIGCHLD, SIG_DFL);
        sigprocmask(SIG_BLOCK, &watched, &original_mask);
    }
    pid_t child = fork();
    if (child == 0)
        sigprocmask(SIG_SETMASK, &original_mask, NULL);
    return child;
}

static int await_child(pid_t child, struct witness witness)
{
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t origin;
        if (sigwaitinfo(&watched, &origin) <= 0 || origin.si_signo == SIGCHLD ||
            origin.si_pid == getpid())
            continue;
        bool arrived = witness_saw(witness, origin.si_signo) && getpgid(child) == getpgrp();
        /* A positive code means the terminal sent it, and so to the command too. */
        if (!arrived && origin.si_code <= 0)
            kill(child, origin.si_signo);
    }
    return status;
}

int child_supervise(char **command, char **own_words)
{
    pid_t child = start_child();
    if (child == 0)
        _exit(child_execute(command));
    if (child < 0) {
        sigprocmask(SIG_SETMASK, &original_mask, NULL);
        return -1;
    }
    struct witness witness = witness_start(own_words);
    int status = await_child(child, witness);
    if (witness.socket >= 0)
        close(witness.socket);
    if (witness.id > 0)
        waitpid(witness.id, NULL, 0);
    return status;
}

int child_do(void (*work)(const void *context), const void *context)
{
    pid_t child = start_child();
    if (child == 0) {
        signal(SIGXFSZ, SIG_IGN);
        work(context);
        exit(0);
    }
    return child < 0 ? -1 : await_child(child, (struct witness){-1, -1});
}

bool child_read_lines(char *const *command, void (*take)(void *context, char *line), void *context)
{
    int ends[2];
    pid_t child;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int cause = posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    cause = cause ? cause : posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    cause = cause ? cause : posix_spawnp(&child, command[0], &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    char *line = NULL;
    for (size_t size = 0; output && getline(&line, &size, output) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        take(context, line);
    }
    bool is_whole = output && feof(output);
    free(line);
    if (output)
        fclose(output);
    else
        close(ends[0]);
    if (!cause)
        waitpid(child, NULL, 0);
    errno = cause ? cause : ENOMEM;
    return !cause && is_whole;
}
