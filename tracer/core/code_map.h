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
    CODE_LIBC
};

struct code_range {
    uintptr_t from, to, bias;
    uintptr_t unwind_table; /* the address of its .eh_frame_hdr, or 0 */
    uint32_t module;        /* the same whenever that build is loaded under that name */
    enum code_kind kind;
};

/* Goes up whenever a module has gone. What was known about addresses may then be wrong. */
extern uint32_t code_unloads;

/* These two need recorder.definitions. The second gives the module's number in the journal, where
 * it is defined if it is new, or NO_ID. */
void code_map_refresh(void);
uint32_t code_map_define(uint32_t module);

/* Likewise. It is the same for that module in all ranks. */
uint64_t code_map_hash(uint32_t module);

/* Needs no lock. Without it, the answer may be out of date, or a mix of two ranges. */
bool code_map_find(uintptr_t address, struct code_range *range);

#endif
