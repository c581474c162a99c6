/* The processes that a launcher started for one command. The first, the lead, runs the command as
 * it would alone. The others are its helpers, and do what it orders. Without a launcher the crew is
 * the lead alone. */
#ifndef FORMATS_CREW_CREW_H
#define FORMATS_CREW_CREW_H

#include "formats/base/array.h"
#include "formats/base/error.h"

enum order {
    ORDER_QUIT,
    ORDER_READ,
    ORDER_MATCH,
    ORDER_MEASURE,
    ORDER_REPLAY,
    ORDER_PACK,
    ORDER_BLOCK, /* a question to one helper */
};

/* `module` provides the transport. crew_finish is due in any case. */
bool crew_start(const char *module, struct error *error);
void crew_finish(void);

unsigned crew_size(void);
unsigned crew_index(void);

/* What this process has sent to others. */
struct crew_traffic {
    uint64_t bytes, exchanges;
};

struct crew_traffic crew_traffic(void);

/* The lead begins a task with crew_order, and a helper with crew_await. All then make the same
 * exchanges and end with crew_conclude. A process that fails goes straight to crew_conclude, which
 * makes the others' next exchange fail with its error. */
void crew_order(enum order order, const void *arguments, size_t size);
enum order crew_await(byte_array *arguments);
bool crew_conclude(bool done, struct error *error);

enum addressee {
    TO_EACH, /* `parcels` has one for every process */
    TO_ALL,
    TO_LEAD,
};

/* Gives what each process sent here, which is valid until the next exchange, or NULL. */
const byte_array *crew_exchange(enum addressee to, const byte_array *parcels, struct error *error);

/* The same for one value from each to all. */
const byte_array *crew_gather(const void *value, size_t size, struct error *error);

/* Any thread of the lead may ask. The helper answers with data, or with NULL and its error. */
bool crew_ask(unsigned helper, const void *question, size_t size, byte_array *answer,
              struct error *error);
void crew_answer(const void *data, size_t size, const struct error *error);

#endif
