/* Defines the wrappers, from functions.def. Each is exported as both MPI_X and PMPI_X, because
 * Fortran bindings call the second. Each forwards to the next function of its own name, which keeps
 * other tools working. */
#include "tracer/core/wrapping.h"
#include "tracer/mpi/call.h"

/* LIST_N(type) is N parameters, and LIST_N() their names. */
#define LIST_0(type) NONE_##type
#define NONE_word void
#define NONE_ 0
#define LIST_1(type) type a0
#define LIST_2(type) LIST_1(type), type a1
#define LIST_3(type) LIST_2(type), type a2
#define LIST_4(type) LIST_3(type), type a3
#define LIST_5(type) LIST_4(type), type a4
#define LIST_6(type) LIST_5(type), type a5
#define LIST_7(type) LIST_6(type), type a6
#define LIST_8(type) LIST_7(type), type a7
#define LIST_9(type) LIST_8(type), type a8
#define LIST_10(type) LIST_9(type), type a9
#define LIST_11(type) LIST_10(type), type a10
#define LIST_12(type) LIST_11(type), type a11
#define LIST_13(type) LIST_12(type), type a12

#define WORDS(count)                                                                               \
    word arguments[(count) <= FEW_ARGUMENTS       ? FEW_ARGUMENTS                                  \
                   : (count) <= SEVERAL_ARGUMENTS ? SEVERAL_ARGUMENTS                              \
                                                  : MOST_ARGUMENTS] = {LIST_##count()}

#define ENTRY(symbol, name, count, handler, profiling_name)                                        \
    EXPORT int symbol(LIST_##count(word));                                                         \
    int symbol(LIST_##count(word))                                                                 \
    {                                                                                              \
        WORDS(count);                                                                              \
        return call_intercept(arguments, &function_##name, profiling_name, CALLER);                \
    }

/* The same with the handler inlined, so that the function's flags become constants. That halves the
 * instructions of a call, and takes a few kilobytes of code. */
#define FREQUENT_ENTRY(symbol, name, count, handler, profiling_name)                               \
    EXPORT int symbol(LIST_##count(word));                                                         \
    __attribute__((flatten)) int symbol(LIST_##count(word))                                        \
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

static const struct function *const functions[] = {
#include "tracer/mpi/functions.def"
};

const char *wrappers_name_of(uintptr_t function)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        const struct destination *next = &functions[i]->state->next[1];
        if (!(functions[i]->flags & ALWAYS) && function &&
            (function == (uintptr_t)LOAD(next->permanent) ||
             function == (uintptr_t)LOAD(next->in_library)))
            return functions[i]->name + 1;
    }
    return NULL;
}

void wrappers_visit(void (*visit)(struct destination *destination, const char *name))
{
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        visit(&functions[i]->state->next[0], functions[i]->name + 1);
        visit(&functions[i]->state->next[1], functions[i]->name);
    }
}
