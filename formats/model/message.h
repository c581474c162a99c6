/* A send together with its receive. */
#ifndef FORMATS_MODEL_MESSAGE_H
#define FORMATS_MODEL_MESSAGE_H

#include "formats/model/trace.h"

struct message {
    uint32_t sender, receiver; /* indices in trace.threads */
    int64_t send_ns, receive_posted_ns, received_ns;
    int64_t tag;
    uint64_t bytes;
};

/* A lister calls a visitor for each message. A visitor that returns false has set the error. */
typedef bool message_visitor(void *context, const struct message *message);
typedef bool message_lister(const struct trace *trace, message_visitor *visit, void *context,
                            struct error *error);

#endif
