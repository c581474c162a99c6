/* Finds the call site: where the application called from. For C that is the return address. For
 * Fortran it lies above the frames of MPI's binding library, and for Python in the interpreter. */
#ifndef TRACER_CORE_SITES_H
#define TRACER_CORE_SITES_H

#include "tracer/core/thread.h"

/* What thread->sites holds for a return address: a site + 1, or one of these. */
#define SITE_IN_PYTHON (UINT64_C(1) << 62)
#define SITE_IN_BINDING (UINT64_C(1) << 63)

uint32_t site_find_slowly(struct recording_thread *thread, uintptr_t return_address,
                          const uintptr_t *frame);

static inline struct recent_site *site_recent(struct recording_thread *thread,
                                              uintptr_t return_address)
{
    return &thread->recent_sites[return_address / 4 % RECENT_SITES];
}

/* `frame` is any fixed place in the wrapper's stack frame. 0 if the site is unknown. */
static inline uint32_t site_find(struct recording_thread *thread, uintptr_t return_address,
                                 const uintptr_t *frame)
{
    const struct recent_site *recent = site_recent(thread, return_address);
    return UNLIKELY(recent->return_address != return_address)
               ? site_find_slowly(thread, return_address, frame)
               : recent->site;
}

/* The site of that name, which is defined if it is new. */
uint32_t site_of_text(const char *text);

/* Remembers a value in thread->sites, unless that has grown too large. */
void site_remember(struct recording_thread *thread, uint64_t a, uint64_t b, uint64_t value);

#endif
