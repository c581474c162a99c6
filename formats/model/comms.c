#include "formats/model/comms.h"

#include "formats/model/routine.h"

static int by_rank(const void *a, const void *b)
{
    return COMPARE(((const struct group_member *)a)->rank, ((const struct group_member *)b)->rank);
}

uint32_t comms_add_group(struct comms *comms, const int32_t *ranks, size_t size)
{
    uint32_t id = names_add_bytes(&comms->distinct, ranks, size * sizeof *ranks);
    if (id < comms->groups.count)
        return id;
    ARRAY_PUSH(&comms->groups, (struct group){(const void *)names_text(&comms->distinct, id),
                                              (uint32_t)size, NULL});
    struct group *group = ARRAY_LAST(&comms->groups);
    size_t run = 1;
    while (run < size && ranks[run] - 1 == ranks[run - 1])
        run++;
    if (run >= size)
        return id;
    group->sorted = allocate(size, sizeof *group->sorted);
    for (uint32_t i = 0; i < size; i++)
        group->sorted[i] = (struct group_member){ranks[i], i};
    qsort(group->sorted, size, sizeof *group->sorted, by_rank);
    return id;
}

uint32_t comms_add(struct comms *comms, struct comm comm)
{
    ARRAY_PUSH(comms, comm);
    return (uint32_t)comms->count - 1;
}

void comms_free(struct comms *comms)
{
    for (size_t i = 0; i < comms->groups.count; i++)
        free(comms->groups.items[i].sorted);
    ARRAY_FREE(&comms->groups);
    ARRAY_FREE(comms);
    names_free(&comms->distinct);
}

/* The index of a world rank in the group, or NO_ID if it is not a member. */
static uint32_t group_position(const struct group *group, int32_t rank)
{
    if (!group->sorted) {
        uint32_t position = group->size ? (uint32_t)rank - (uint32_t)group->ranks[0] : NO_ID;
        return position < group->size ? position : NO_ID;
    }
    struct group_member key = {.rank = rank};
    const struct group_member *member =
        bsearch(&key, group->sorted, group->size, sizeof key, by_rank);
    return member ? member->position : NO_ID;
}

uint32_t comm_size(const struct comms *comms, uint32_t comm)
{
    const struct comm *c = &comms->items[comm];
    if (c->group == NO_ID)
        return 1;
    return comms->groups.items[c->group].size +
           (c->second == NO_ID ? 0 : comms->groups.items[c->second].size);
}

uint32_t comm_position(const struct comms *comms, uint32_t comm, int32_t rank)
{
    const struct comm *c = &comms->items[comm];
    if (c->group == NO_ID)
        return 0;
    const struct group *first = &comms->groups.items[c->group];
    uint32_t position = group_position(first, rank);
    if (position != NO_ID || c->second == NO_ID)
        return position;
    position = group_position(&comms->groups.items[c->second], rank);
    return position == NO_ID ? NO_ID : first->size + position;
}

int32_t comm_member(const struct comms *comms, uint32_t comm, uint32_t position)
{
    const struct comm *c = &comms->items[comm];
    const struct group *first = &comms->groups.items[c->group];
    if (position < first->size)
        return first->ranks[position];
    return comms->groups.items[c->second].ranks[position - first->size];
}

/* The group that a destination or source refers to when world rank `self` gives it: on an
 * intercommunicator the remote group. NULL for MPI_COMM_SELF. */
static const struct group *comm_peers(const struct comms *comms, uint32_t comm, int32_t self)
{
    const struct comm *c = &comms->items[comm];
    if (c->group == NO_ID)
        return NULL;
    const struct group *first = &comms->groups.items[c->group];
    if (c->second != NO_ID && group_position(first, self) != NO_ID)
        return &comms->groups.items[c->second];
    return first;
}

static bool is_rooted(const struct op *op)
{
    return op_is_collective(op) &&
           (collective_is_one_to_all(op->collective) || collective_is_all_to_one(op->collective));
}

bool comm_peer_to_world(const struct comms *comms, int32_t self, struct op *op)
{
    if (!op_needs_peer(op)) {
        if (op_has_sources(op))
            return true;
        if (!is_rooted(op) || op->peer < 0) {
            op->peer = is_rooted(op) && op->peer == PEER_SELF ? self : PEER_NONE;
            return true;
        }
    }
    const struct group *peers = comm_peers(comms, op->comm, self);
    if ((uint32_t)op->peer >= (peers ? peers->size : 1))
        return false;
    op->peer = peers ? peers->ranks[op->peer] : self;
    return op->peer >= 0;
}

void comm_peer_from_world(const struct comms *comms, int32_t self, struct op *op)
{
    if (!op_has_comm(op) || !(op_needs_peer(op) || is_rooted(op)))
        return;
    const struct group *peers = comm_peers(comms, op->comm, self);
    if (is_rooted(op) && comms->items[op->comm].second != NO_ID &&
        (op->peer == self || op->peer < 0))
        op->peer = op->peer < 0 ? PEER_OWN_GROUP : PEER_SELF;
    else if (op->peer >= 0)
        op->peer = peers ? (int32_t)group_position(peers, op->peer) : 0;
}
