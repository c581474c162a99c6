// What a sampling profiler is known to break. Each scenario prints what went wrong, which must be
// nothing. TORTURE_MS is the CPU time of each of its parts.
#include "cpu.h"
#include "scenario.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <dlfcn.h>
#include <link.h>
#include <poll.h>
#include <semaphore.h>
#include <stdexcept>
#include <string>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <thread>
#include <ucontext.h>
#include <vector>

static std::atomic<long> faults;

template <typename Action> static void repeat(Action action)
{
    double length_ms = getenv("TORTURE_MS") ? atof(getenv("TORTURE_MS")) : 120;
    for (double until_ms = cpu_ms() + length_ms; cpu_ms() < until_ms;)
        action();
}

// None of these is restarted after a signal, whatever its flags.
APART static void sleep_briefly()
{
    static const timespec moment = {0, 1000};
    sem_t never;
    timespec now;
    epoll_event event;
    sem_init(&never, 0, 0);
    int events = epoll_create1(EPOLL_CLOEXEC);
    repeat([&] {
        timeval wait = {0, 1};
        clock_gettime(CLOCK_REALTIME, &now);
        faults += nanosleep(&moment, nullptr) != 0;
        faults += ppoll(nullptr, 0, &moment, nullptr) != 0;
        faults += select(0, nullptr, nullptr, nullptr, &wait) != 0;
        faults += epoll_wait(events, &event, 1, 0) != 0;
        faults += sem_timedwait(&never, &now) == 0 || errno != ETIMEDOUT;
        errno = EDOM;
        for (volatile int turn = 0; turn < 20000; turn = turn + 1)
            continue;
        faults += errno != EDOM;
    });
    close(events);
}

APART static void allocate()
{
    repeat([] {
        std::vector<std::string> texts;
        for (size_t size = 1; size < 300000; size += size / 8 + 1)
            texts.emplace_back(size, 'x');
    });
}

static int count_module(dl_phdr_info *, size_t, void *count)
{
    ++*static_cast<int *>(count);
    return 0;
}

static bool load_once()
{
    int count = 0;
    void *library = dlopen("libresolv.so.2", RTLD_NOW);
    dl_iterate_phdr(count_module, &count);
    return library && count > 0 && dlclose(library) == 0;
}

APART static void load()
{
    repeat([] { faults += !load_once(); });
}

APART static void throw_from(int depth)
{
    std::string held(40, 'x');
    if (!depth)
        throw std::runtime_error(held);
    throw_from(depth - 1);
}

APART static void throw_and_catch()
{
    repeat([] {
        try {
            throw_from(10);
            faults++;
        } catch (const std::runtime_error &error) {
            faults += strlen(error.what()) != 40;
        }
    });
}

// The child of a process with threads may only execute another program.
APART static void start_children(bool may_load)
{
    repeat([=] {
        int status = -1;
        char *no_variables[] = {nullptr};
        pid_t child = fork();
        if (!child && may_load)
            _exit(!load_once());
        if (!child)
            _exit(execle("/bin/true", "true", nullptr, no_variables));
        faults += waitpid(child, &status, 0) != child || status != 0;
        WORK(1);
    });
}

// With all signals blocked, nothing may become pending, nor end a call that unblocks them.
APART static void wait_for_signals()
{
    static const timespec moment = {0, 1000};
    sigset_t all, none, before;
    signalfd_siginfo info;
    sigfillset(&all);
    sigdelset(&all, SIGCHLD);
    sigemptyset(&none);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int pending = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
    repeat([&] {
        WORK(1);
        faults += read(pending, &info, sizeof info) > 0;
        faults += sigtimedwait(&all, nullptr, &moment) > 0 || errno != EAGAIN;
        faults += ppoll(nullptr, 0, &moment, &none) != 0;
    });
    close(pending);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

// Its unwind table is wrong, as in much hand-written assembly: it takes the argument for the return
// address.
extern "C" void misleading(long garbage);
#ifdef __x86_64__
asm(".pushsection .text; .type misleading, @function; misleading: .cfi_startproc\n"
    "push %rdi; mov $300000, %eax; 1: dec %eax; jnz 1b; pop %rdi; ret\n"
    ".cfi_endproc; .size misleading, . - misleading; .popsection");
#else
void misleading(long)
{
    WORK(1);
}
#endif

APART static void mislead()
{
    repeat([] {
        misleading(8);
        misleading(reinterpret_cast<long>(&throw_from) + 40);
    });
}

// The coroutine's stack has room for its own frames, and none for those of a signal.
static void in_coroutine()
{
    for (volatile int turn = 0; turn < 1000000; turn = turn + 1)
        continue;
}

APART static void use_small_stack()
{
    enum { GUARD_BYTES = 64 << 10, STACK_BYTES = 512 };
    std::vector<char> memory(GUARD_BYTES + STACK_BYTES, 7);
    ucontext_t caller, coroutine;
    repeat([&] {
        getcontext(&coroutine);
        coroutine.uc_stack = {&memory[GUARD_BYTES], 0, STACK_BYTES};
        coroutine.uc_link = &caller;
        makecontext(&coroutine, in_coroutine, 0);
        swapcontext(&caller, &coroutine);
    });
    for (size_t i = 0; i < GUARD_BYTES; i++)
        faults += memory[i] != 7;
}

static void everything()
{
    start_children(true);
    std::vector<std::thread> threads;
    for (auto part : {sleep_briefly, allocate, load, throw_and_catch, wait_for_signals, mislead})
        threads.emplace_back(part);
    start_children(false);
    repeat([] {
        std::thread([] { WORK(1); }).join();
        WORK(1);
    });
    for (std::thread &thread : threads)
        thread.join();
    show("faults", faults);
    show("got", ring(WORLD, rank));
}

static void small_stack()
{
    use_small_stack();
    show("faults", faults);
}

// The least that old headers allow, which is too little for today's registers.
static void tiny_signal_stack()
{
    static char memory[2048];
    stack_t before, tiny = {memory, 0, sizeof memory};
    WORK(50);
    faults += sigaltstack(nullptr, &before) != 0;
    show("size", static_cast<long>(before.ss_size));
    sigaltstack(&tiny, nullptr);
    WORK(50);
    show("faults", faults);
}

static std::atomic<int> received[NSIG];

static void receive(int number)
{
    received[number]++;
}

static void own_timers()
{
    const itimerval often = {{0, 2000}, {0, 2000}}, never = {};
    const itimerspec also_often = {{0, 2000000}, {0, 2000000}};
    sigevent event = {};
    timer_t timer;
    event.sigev_signo = SIGRTMIN;
    for (int number : {SIGPROF, SIGVTALRM, SIGALRM, SIGURG, SIGRTMIN})
        signal(number, receive);
    for (int which : {ITIMER_PROF, ITIMER_VIRTUAL, ITIMER_REAL})
        setitimer(which, &often, nullptr);
    timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer);
    timer_settime(timer, 0, &also_often, nullptr);
    WORK(200);
    for (int number : {SIGPROF, SIGVTALRM, SIGALRM, SIGRTMIN})
        while (received[number] < 10)
            WORK(1);
    for (int which : {ITIMER_PROF, ITIMER_VIRTUAL, ITIMER_REAL})
        setitimer(which, &never, nullptr);
    timer_delete(timer);
    show("faults", received[SIGURG]);
}

static std::atomic<int> strayed;

static void receive_on_main_thread(int number)
{
    received[number]++;
    strayed += gettid() != getpid();
}

// The signal of a CPU timer comes while the main thread blocks it, as it does during a sample.
static void cpu_timer()
{
    sigset_t all, before;
    sigfillset(&all);
    for (int number : {SIGPROF, SIGVTALRM}) {
        signal(number, receive_on_main_thread);
        pthread_sigmask(SIG_BLOCK, &all, &before);
        kill(getpid(), number);
        WORK(50);
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
        faults += received[number] != 1;
    }
    show("faults", faults + strayed);
}

// Each real-time signal is free, and comes only when it is raised.
static void all_signals()
{
    WORK(50);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) {
        struct sigaction before;
        sigaction(number, nullptr, &before);
        faults += before.sa_handler != SIG_DFL || signal(number, receive) != SIG_DFL;
    }
    WORK(50);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) {
        faults += raise(number) != 0 || received[number] != 1;
        signal(number, SIG_DFL);
    }
    WORK(50);
    show("faults", faults);
}

static void reset_signals()
{
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        faults += signal(number, SIG_DFL) != SIG_DFL;
    WORK(50);
    show("faults", faults);
}

// It needs much stack, and waits while the kernel blocks all signals for it.
static void demanding_handler(int)
{
    static const timespec moment = {0, 1000};
    volatile char large[1 << 20];
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    for (volatile char &byte : large)
        byte = 1;
    WORK(30);
    faults += sigtimedwait(&all, nullptr, &moment) > 0;
    WORK(30);
    faults += ppoll(nullptr, 0, &moment, &none) != 0;
}

static void handlers()
{
    struct sigaction action = {};
    action.sa_handler = demanding_handler;
    action.sa_flags = SA_ONSTACK;
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR2, &action, nullptr);
    std::thread([] { raise(SIGUSR2); }).join();
    show("faults", faults);
}

static int call_mpi_slowly(dl_phdr_info *, size_t, void *)
{
    WORK(300);
    return MPI_Barrier(WORLD) + 1;
}

static void loader_lock()
{
    dl_iterate_phdr(call_mpi_slowly, nullptr);
    show("faults", faults);
}

static void blocked_signals()
{
    sigset_t all;
    sigfillset(&all);
    WORK(50);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    WORK(50);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) {
        int got = 0;
        faults += raise(number) != 0 || sigwait(&all, &got) != 0 || got != number;
    }
    show("faults", faults);
}

int main(int argc, char **argv)
{
    static const scenario list[] = {SCENARIO(everything),
                                    SCENARIO(small_stack),
                                    SCENARIO(own_timers),
                                    SCENARIO(all_signals),
                                    SCENARIO(blocked_signals),
                                    SCENARIO(tiny_signal_stack),
                                    SCENARIO(reset_signals),
                                    SCENARIO(handlers),
                                    SCENARIO(loader_lock),
                                    SCENARIO(cpu_timer),
                                    {}};
    return run_scenario(argc, argv, MPI_THREAD_FUNNELED, list);
}
