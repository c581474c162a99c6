/* Groups of ranks and the communicators made of them. */
#ifndef FORMATS_MODEL_COMMS_H
#define FORMATS_MODEL_COMMS_H

#include "common/names.h"
#include "formats/model/step.h"

struct group_member {
    int32_t rank;
    uint32_t position;
};

struct group {
    const int32_t *ranks; /* world ranks, in the group's order */
    uint32_t size;
    struct group_member *sorted; /* by rank; NULL if the ranks are consecutive */
};

struct comm {
    uint32_t group;  /* NO_ID for MPI_COMM_SELF, which is one id for all ranks */
    uint32_t second; /* the other group of an intercommunicator, or NO_ID */
    uint32_t parent; /* or NO_ID */
};

struct comms {
    struct names distinct; /* owns the groups' ranks, so equal groups share an id */
    ARRAY(struct group) groups;
    struct comm *items;
    size_t count, capacity;
};

/* Both return the id. A group with the same ranks as an earlier one gets that one's id. */
uint32_t comms_add_group(struct comms *comms, const int32_t *ranks, size_t size);
uint32_t comms_add(struct comms *comms, struct comm comm);

void comms_free(struct comms *comms);

/* An intercommunicator's members are its first group followed by its second. */
uint32_t comm_size(const struct comms *comms, uint32_t comm);
uint32_t comm_position(const struct comms *comms, uint32_t comm, int32_t rank);
int32_t comm_member(const struct comms *comms, uint32_t comm, uint32_t position);

/* Convert the peer of an op of world rank `self` from a rank in op->comm to a world rank, and back.
 * The first is false if the communicator has no such member. */
bool comm_peer_to_world(const struct comms *comms, int32_t self, struct op *op);
void comm_peer_from_world(const struct comms *comms, int32_t self, struct op *op);

#endif
