/* Lists of events: those that `--counters` spells out, and the sets of the formula files. */
#ifndef TRACER_COUNTERS_EVENT_LISTS_H
#define TRACER_COUNTERS_EVENT_LISTS_H

#include "common/error.h"
#include "formats/model/step.h"

enum event_way {
    THROUGH_PAPI,
    FROM_KERNEL, /* by its code, on a counter of its own */
    IN_TURNS,    /* by its code, whenever the kernel gives it a turn on a counter */
};

struct event {
    const char *name; /* lasts as long as the process */
    enum event_way way;
    bool has_code;
    bool is_generic; /* the code is one of the kernel's own, and not the processor's */
    uint64_t code;
};

struct event_list {
    size_t count;
    struct event items[2 * MAX_COUNTERS];
};

/* The names have commas or spaces between them. Instructions and cycles get the kernel's codes. */
void event_list_parse(const char *names, struct event_list *list);

bool event_list_has_codes(const struct event_list *list);

/* The lines of one formula file for one set, best first. */
struct event_choices {
    size_t count;
    struct event_list lists[8];
};

/* Gives the lists of the first file that has any for this set and processor that `can_count`
 * accepts. If there is none the error says why. False if a file cannot be read. */
bool event_choices_find(const char *set, const char *processor,
                        bool (*can_count)(const struct event_list *), struct event_choices *choices,
                        struct error *error);

#endif
