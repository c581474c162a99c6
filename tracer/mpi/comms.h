/* Tracks the communicators, windows and files that the application holds.
 *
 * The recorder sends no messages, so ranks cannot agree on ids. Instead each member computes the
 * same key for a communicator: a hash of its parent's key, its members, and how many were created
 * from that parent before. A window or a file counts as a duplicate of its communicator. */
#ifndef TRACER_MPI_COMMS_H
#define TRACER_MPI_COMMS_H

#include "tracer/mpi/call.h"

typedef ARRAY(int) rank_list;

struct comm_key {
    uint64_t a, b;
};

/* Valid until the application frees the handle. Only collective calls change it, and MPI forbids
 * those to overlap on one communicator. */
struct known_comm {
    uint32_t id;    /* in the journal */
    bool untracked; /* nothing on it is recorded, as when members are outside MPI_COMM_WORLD */
    bool inter;
    int rank, size, peers; /* the last is the remote size of an intercommunicator */
    struct comm_key key, members;
    uint32_t group, second;
    uint64_t creations, persistent_collectives;
    uint32_t file; /* of an MPI_File: see tracer/core/file_ids.h */

    bool has_neighbours;
    uint32_t sources; /* the group of in-neighbours */
    int in_degree, out_degree;
    uint64_t missing_neighbours; /* a bit for each that is MPI_PROC_NULL, at the edge of a grid */

    rank_list targets, origins; /* of a window's current epochs */
};

/* `world_group` is kept until comms_stop. After that, MPI may be started again. */
void comms_start(word world_group, int rank, int size);
void comms_stop(void);
void comms_restart(word world_group);

/* NULL if nothing can be recorded for it. A communicator whose creation we missed is defined
 * now. */
struct known_comm *comms_find(enum handle_kind kind, word handle);

/* Copies what a message needs of a communicator, and asks the library nothing. */
bool comms_copy(word handle, struct known_comm *copy);

/* The key for the next creation that is collective over `parent`. */
struct comm_key comms_next_key(struct known_comm *parent);

struct known_comm *comms_add_duplicate(enum handle_kind kind, word handle,
                                       const struct known_comm *parent, struct comm_key key);

/* Persistent collectives and partitioned messages match in the order of their creation, whatever
 * order they are started in. So each is recorded on a made-up duplicate of its communicator. These
 * give its id, for the next such collective and for the message of that op. */
uint32_t comms_id_for_persistent(struct known_comm *comm);
uint32_t comms_id_for_partitioned(const struct known_comm *comm, const struct op *op);

/* With `counted`, `key` is shared by all creations with the same members, which are then told apart
 * by their order. `parent` may be NULL. */
struct known_comm *comms_add(word handle, const struct known_comm *parent, struct comm_key key,
                             bool counted);

/* Takes it out of the table; the caller passes it to comms_restore or comms_drop. */
struct known_comm *comms_remove(enum handle_kind kind, word handle);
void comms_restore(enum handle_kind kind, word handle, struct known_comm *comm);
void comms_drop(struct known_comm *comm);

/* Fills in the fields on neighbours. */
bool comms_learn_neighbours(struct known_comm *comm, word handle);

/* Turns all ranks of one group into those of another. */
bool group_translate(word from, word to, rank_list *ranks);

struct comm_key key_mix(struct comm_key key, uint64_t value);

static inline struct op comm_collective(const struct known_comm *comm, enum collective collective)
{
    return (struct op){.kind = OP_COLLECTIVE,
                       .collective = (uint8_t)collective,
                       .comm = comm->id,
                       .peer = PEER_NONE};
}

/* Records which file the call works on. `file` may be NULL. */
static inline void file_record(struct call *call, const struct known_comm *file,
                               enum file_access access, uint64_t bytes)
{
    if (file && file->file != JOURNAL_NONE) {
        struct op op = file_op(file->file, access, bytes);
        thread_op(call->thread, &op);
    }
}

/* Records the call as a blocking collective without data. `comm` may be NULL. */
static inline void comm_record(struct call *call, const struct known_comm *comm,
                               enum collective collective)
{
    if (comm) {
        struct op op = comm_collective(comm, collective);
        thread_op(call->thread, &op);
    }
}

#endif
