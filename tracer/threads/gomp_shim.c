/* The libgomp that `record --openmp` loads in place of GCC's. It is linked with LLVM's OpenMP
 * runtime, which does all the work, and only makes every task a tied one.
 *
 * GCC's runtime treats untied tasks as tied, as the standard allows. LLVM's does not, and can hang
 * when a program has both kinds: each release from 9 to 23 does. */
#include "common/loader.h"

#include <stdint.h>

enum { UNTIED = 1 };

typedef uintptr_t word;

#define NEXT(function)                                                                             \
    static __typeof__(function) *known;                                                            \
    __typeof__(function) *next = __atomic_load_n(&known, __ATOMIC_RELAXED);                        \
    if (!next)                                                                                     \
    __atomic_store_n(&known, next = (__typeof__(function) *)find_next(#function), __ATOMIC_RELAXED)

/* Not inlined, so that each wrapper ends in a jump and the runtime sees the program's call site. */
__attribute__((noinline)) static void (*find_next(const char *name))(void)
{
    void (*next)(void);
    LOAD_FUNCTION(next, RTLD_NEXT, name);
    return next;
}

typedef void task_call(word body, word data, word copy, word size, word alignment, word condition,
                       word flags, word dependences, word priority, word detach);
typedef void loop_call(word body, word data, word copy, word size, word alignment, word flags,
                       word tasks, word priority, word start, word end, word step);

task_call GOMP_task;
loop_call GOMP_taskloop, GOMP_taskloop_ull;

void GOMP_task(word body, word data, word copy, word size, word alignment, word condition,
               word flags, word dependences, word priority, word detach)
{
    NEXT(GOMP_task);
    next(body, data, copy, size, alignment, condition, flags & ~(word)UNTIED, dependences, priority,
         detach);
}

#define TASK_LOOP(function)                                                                        \
    void function(word body, word data, word copy, word size, word alignment, word flags,          \
                  word tasks, word priority, word start, word end, word step)                      \
    {                                                                                              \
        NEXT(function);                                                                            \
        next(body, data, copy, size, alignment, flags & ~(word)UNTIED, tasks, priority, start,     \
             end, step);                                                                           \
    }

TASK_LOOP(GOMP_taskloop)
TASK_LOOP(GOMP_taskloop_ull)
