/* Parses the header line of a Paraver trace, and the numbers that all its lines are made of. */
#ifndef FORMATS_PARAVER_HEADER_H
#define FORMATS_PARAVER_HEADER_H

#include "formats/model/trace.h"

/* Paraver's word for a rank. The threads of all tasks of all applications are numbered in one
 * sequence, and that number is the thread's stream in the external sort (scan.h). */
struct paraver_task {
    uint32_t first_stream, threads, node;
};

struct paraver_application {
    uint32_t first_task, tasks;
    bool calls_mpi;
};

struct paraver_header {
    int64_t duration_ns, unit_ns; /* the file's times are multiples of `unit_ns` */
    ARRAY(struct paraver_application) applications;
    ARRAY(struct paraver_task) tasks;
    size_t streams; /* the number of threads in the file */
    char date[32];  /* when the file was written, in local time; or empty */
};

bool header_parse(const char *text, const struct trace *trace, struct paraver_header *header,
                  struct error *error);

/* Reads the digits at *text and moves past them. False if there are none. */
static inline bool take_number(const char **text, uint64_t *number)
{
    const char *at = *text;
    uint64_t value = 0;
    for (unsigned digit; (digit = (unsigned)(*at - '0')) < 10; at++)
        value = 10 * value + digit;
    size_t digits = (size_t)(at - *text);
    /* Twenty digits may overflow. They are no error, as events can hold addresses or hashes. */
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
