/* The first line of a Paraver trace, and the numbers of any line. */
#ifndef FORMATS_PARAVER_HEADER_H
#define FORMATS_PARAVER_HEADER_H

#include "formats/model/trace.h"

struct paraver_task {
    uint32_t first_lane, threads, node; /* a lane is a thread of any application */
};

struct paraver_application {
    uint32_t first_task, tasks;
    bool calls_mpi;
};

struct paraver_header {
    int64_t duration_ns, unit_ns;
    ARRAY(struct paraver_application) applications;
    ARRAY(struct paraver_task) tasks;
    size_t lanes;
};

bool header_parse(const char *text, const struct trace *trace, struct paraver_header *header,
                  struct error *error);
void header_free(struct paraver_header *header);

/* Reads the digits at *text, if there are any and they fit. */
static inline bool take_number(const char **text, uint64_t *number)
{
    const char *at = *text;
    uint64_t value = 0;
    for (unsigned digit; (digit = (unsigned)(*at - '0')) < 10; at++)
        value = 10 * value + digit;
    size_t digits = (size_t)(at - *text);
    /* Some events are addresses or hashes that use all 64 bits. */
    *number = digits < 20 ? value : UINT64_MAX;
    *text = at;
    return digits > 0;
}

static inline bool take_char(const char **text, char wanted)
{
    bool there = **text == wanted;
    *text += there;
    return there;
}

#endif
