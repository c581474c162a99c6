/* Defines the wrappers, from functions.def. Each is exported as both MPI_X and PMPI_X, because
 * Fortran bindings call the second. Each forwards to the next function of its own name, which keeps
 * other tools working. */
#include "tracer/mpi/call.h"

#define PARAMETERS_0 void
#define PARAMETERS_1 word a0
#define PARAMETERS_2 PARAMETERS_1, word a1
#define PARAMETERS_3 PARAMETERS_2, word a2
#define PARAMETERS_4 PARAMETERS_3, word a3
#define PARAMETERS_5 PARAMETERS_4, word a4
#define PARAMETERS_6 PARAMETERS_5, word a5
#define PARAMETERS_7 PARAMETERS_6, word a6
#define PARAMETERS_8 PARAMETERS_7, word a7
#define PARAMETERS_9 PARAMETERS_8, word a8
#define PARAMETERS_10 PARAMETERS_9, word a9
#define PARAMETERS_11 PARAMETERS_10, word a10
#define PARAMETERS_12 PARAMETERS_11, word a11
#define PARAMETERS_13 PARAMETERS_12, word a12

#define ARGUMENTS_0 0
#define ARGUMENTS_1 a0
#define ARGUMENTS_2 ARGUMENTS_1, a1
#define ARGUMENTS_3 ARGUMENTS_2, a2
#define ARGUMENTS_4 ARGUMENTS_3, a3
#define ARGUMENTS_5 ARGUMENTS_4, a4
#define ARGUMENTS_6 ARGUMENTS_5, a5
#define ARGUMENTS_7 ARGUMENTS_6, a6
#define ARGUMENTS_8 ARGUMENTS_7, a7
#define ARGUMENTS_9 ARGUMENTS_8, a8
#define ARGUMENTS_10 ARGUMENTS_9, a9
#define ARGUMENTS_11 ARGUMENTS_10, a10
#define ARGUMENTS_12 ARGUMENTS_11, a11
#define ARGUMENTS_13 ARGUMENTS_12, a12

#define WORDS(count)                                                                               \
    word arguments[(count) <= FEW_ARGUMENTS ? FEW_ARGUMENTS : MOST_ARGUMENTS] = {ARGUMENTS_##count}
#define CALLER ((uintptr_t)__builtin_return_address(0))

#define ENTRY(symbol, name, count, handler, profiling_name)                                        \
    EXPORT int symbol(PARAMETERS_##count);                                                         \
    int symbol(PARAMETERS_##count)                                                                 \
    {                                                                                              \
        WORDS(count);                                                                              \
        return call_intercept(arguments, &function_##name, profiling_name, CALLER);                \
    }

/* The same with the handler inlined, so that the function's flags become constants. That halves the
 * instructions of a call, and takes a few kilobytes of code. */
#define FREQUENT_ENTRY(symbol, name, count, handler, profiling_name)                               \
    EXPORT int symbol(PARAMETERS_##count);                                                         \
    __attribute__((flatten)) int symbol(PARAMETERS_##count)                                        \
    {                                                                                              \
        WORDS(count);                                                                              \
        struct call call = {arguments, &function_##name,                                           \
                            LOAD(state_##name.next[profiling_name].permanent), CALLER, NULL};      \
        if (UNLIKELY(!call.next || !call_start(&call)))                                            \
            return call_intercept(arguments, &function_##name, profiling_name, CALLER);            \
        CALL_SCOPE(&call);                                                                         \
        return handler(&call);                                                                     \
    }

#define DEFINE(entry, name, count, handler, flags, variant)                                        \
    static struct function_state state_##name;                                                     \
    static const struct function function_##name = {"P" #name, handler, &state_##name,             \
                                                    count,     flags,   variant};                  \
    entry(name, name, count, handler, 0) entry(P##name, name, count, handler, 1)

#define FUNCTION(...) DEFINE(ENTRY, __VA_ARGS__)
#define FREQUENT(...) DEFINE(FREQUENT_ENTRY, __VA_ARGS__)

#include "tracer/mpi/functions.def"

#undef FUNCTION
#undef FREQUENT
#define FUNCTION(name, ...) &function_##name,
#define FREQUENT FUNCTION

void wrappers_visit(void (*visit)(struct destination *destination, const char *name))
{
    static const struct function *const functions[] = {
#include "tracer/mpi/functions.def"
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        visit(&functions[i]->state->next[0], functions[i]->name + 1);
        visit(&functions[i]->state->next[1], functions[i]->name);
    }
}
