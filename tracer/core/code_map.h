/* Which module's code lies where. Unlike the loader's own list, it can be read in a signal handler.
 */
#ifndef TRACER_CORE_CODE_MAP_H
#define TRACER_CORE_CODE_MAP_H

#include "common/names.h"
#include "tracer/core/recorder.h"

/* The modules whose frames a call path treats in a way of their own. */
enum code_kind {
    CODE_PLAIN,
    CODE_RECORDER,
    CODE_MPI,
    CODE_MPI4PY,
    CODE_OPENMP,
    CODE_PYTHON,
    CODE_LIBC,
    CODE_IO,     /* a library or a language's runtime through which programs reach their files */
    CODE_DEVICE, /* the runtime of a device */
};

struct code_range {
    uintptr_t from, to, bias;
    uintptr_t unwind_table; /* the address of its .eh_frame_hdr, or 0 */
    uint32_t module;        /* the same whenever that build is loaded under that name */
    enum code_kind kind;
};

/* Goes up whenever a module has gone. What was known about addresses may then be wrong. */
extern uint32_t code_unloads;

/* Brings the map up to date, and then calls `action`, which may be NULL, under recorder.definitions
 * and the loader's lock. The loader's is always taken first, as the application may hold it when it
 * calls MPI. It waits at most `wait_s` for the other, and gives false if that was in vain. */
typedef void code_map_action(void *context);
bool code_map_refresh(int wait_s, code_map_action *action, void *context);

/* The module's number in the journal, where it is defined if it is new, or NO_ID. It needs
 * recorder.definitions. */
uint32_t code_map_define(uint32_t module);

/* Likewise. It is the same for that module in all ranks. */
uint64_t code_map_hash(uint32_t module);

/* Needs no lock. Without it, the answer may be out of date, or a mix of two ranges. */
bool code_map_find(uintptr_t address, struct code_range *range);

#endif
