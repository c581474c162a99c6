#include "tests/support/random_program.h"

#include "common/array.h"
#include "common/text.h"

#include <stdio.h>
#include <string.h>

enum { FEW_RANKS = 9, MOST_RANKS = 64, MOST_PENDING = 12, EAGER_LIMIT = 32768 };

struct call {
    int rank;
    int64_t enter_us, leave_us, burst_us, ideal_enter_us;
    size_t previous; /* on its rank; SIZE_MAX for none */
    ARRAY(size_t) needs;
};

/* A request, and what its completion will need. */
struct pending {
    char text[96];
    size_t needs[MOST_RANKS], need_count;
    bool must_wait; /* no library could complete it before those calls were entered */
};

struct maker {
    uint64_t random;
    int ranks, requests, tick_us;
    FILE *out;
    ARRAY(struct call) calls;
    size_t last[MOST_RANKS];
    struct pending pending[MOST_RANKS][MOST_PENDING];
    size_t pending_count[MOST_RANKS];
    int64_t messages;
};

static int below(struct maker *maker, int limit)
{
    return random_below(&maker->random, limit);
}

static size_t enter(struct maker *maker, int rank)
{
    struct call call = {.rank = rank,
                        .previous = maker->last[rank],
                        .burst_us = 1 + below(maker, below(maker, 4) ? 20 : 400)};
    call.enter_us = call.burst_us +
                    (call.previous == SIZE_MAX ? 0 : maker->calls.items[call.previous].leave_us);
    call.leave_us = call.enter_us + 1 + below(maker, 15);
    ARRAY_PUSH(&maker->calls, call);
    return maker->last[rank] = maker->calls.count - 1;
}

/* A call that need not wait does so at random, as a real library might. */
static void depend(struct maker *maker, size_t index, const struct pending *pending)
{
    struct call *call = &maker->calls.items[index];
    bool waits = pending->must_wait || below(maker, 2);
    for (size_t i = 0; i < pending->need_count; i++) {
        ARRAY_PUSH(&call->needs, pending->needs[i]);
        int64_t after_us = maker->calls.items[pending->needs[i]].enter_us + below(maker, 5);
        call->leave_us = waits ? MAXIMUM(call->leave_us, after_us) : call->leave_us;
    }
}

static void print(const struct maker *maker, size_t index, const char *name, const char *ops)
{
    const struct call *call = &maker->calls.items[index];
    fprintf(maker->out, "%d %ld %ld %s %s\n", call->rank,
            (long)(call->enter_us - call->enter_us % maker->tick_us),
            (long)(call->leave_us - call->leave_us % maker->tick_us), name, ops);
}

static void wait_for_some(struct maker *maker, int rank, bool all)
{
    char ops[MOST_PENDING * sizeof maker->pending[0][0].text] = "";
    size_t call = enter(maker, rank), *count = &maker->pending_count[rank];
    for (size_t i = *count; i-- > 0;) {
        if (!all && below(maker, 2))
            continue;
        depend(maker, call, &maker->pending[rank][i]);
        text_print(ops + strlen(ops), sizeof ops - strlen(ops), "%s ",
                   maker->pending[rank][i].text);
        maker->pending[rank][i] = maker->pending[rank][--*count];
    }
    print(maker, call, "MPI_Waitall", ops);
}

/* `post` is the op of a non-blocking call, and `whole` that of a blocking one or of the completion.
 */
static void finish_side(struct maker *maker, size_t call, const char *name, const char *post,
                        const char *whole, struct pending pending)
{
    char ops[128];
    int rank = maker->calls.items[call].rank;
    if (!post) {
        depend(maker, call, &pending);
        print(maker, call, name, whole);
        return;
    }
    TEXT_PRINT(ops, "%s req=%d", post, ++maker->requests);
    TEXT_PRINT(pending.text, "%s req=%d", whole, maker->requests);
    maker->pending[rank][maker->pending_count[rank]++] = pending;
    print(maker, call, name, ops);
}

static void add_message(struct maker *maker)
{
    static const char *const names[2][3] = {{"MPI_Send", "MPI_Ssend", "MPI_Bsend"},
                                            {"MPI_Isend", "MPI_Issend", "MPI_Ibsend"}};
    int from = below(maker, maker->ranks),
        to = (from + 1 + below(maker, maker->ranks - 1)) % maker->ranks;
    int mode = below(maker, 3), bytes = EAGER_LIMIT - 1 + below(maker, 2), isend = below(maker, 2),
        irecv = below(maker, 2);
    char envelope[48], send[80], receive[80];
    TEXT_PRINT(envelope, "tag=%d comm=%d bytes=%d", below(maker, 2), below(maker, 2), bytes);
    TEXT_PRINT(send, "send:%d %s", to, envelope);
    size_t sending = enter(maker, from);
    struct pending arrival = {.needs = {sending}, .need_count = 1, .must_wait = true};
    if (below(maker, 6) == 0) {
        TEXT_PRINT(receive, "probe:%d %s", from, envelope);
        finish_side(maker, enter(maker, to), "MPI_Probe", NULL, receive, arrival);
    }
    size_t receiving = enter(maker, to);
    struct pending handshake = {.needs = {receiving},
                                .need_count = mode == 1 || (mode == 0 && bytes >= EAGER_LIMIT)};
    TEXT_PRINT(receive, "%s:%d %s", irecv ? "recvd" : "recv", from, envelope);
    finish_side(maker, sending, names[isend][mode], isend ? send : NULL, isend ? "sent" : send,
                handshake);
    finish_side(maker, receiving, irecv ? "MPI_Irecv" : "MPI_Recv", irecv ? "irecv" : NULL, receive,
                arrival);
    maker->messages++;
}

enum pattern { ALL, FROM_ROOT, TO_ROOT, PREFIX, LOOSE, RING };

static bool needs(enum pattern pattern, int member, int other, int root, int size)
{
    switch (pattern) {
    case FROM_ROOT:
        return other == root;
    case TO_ROOT:
        return member == root;
    case PREFIX:
        return other < member;
    case RING:
        return other == (member + 1) % size;
    default:
        return true;
    }
}

/* Communicator 1 is the world reversed, 2 its even ranks, and 3 those followed by the odd ones. */
static int rank_of(const struct maker *maker, int comm, int member)
{
    int even = (maker->ranks + 1) / 2;
    return comm == 0       ? member
           : comm == 1     ? maker->ranks - 1 - member
           : member < even ? 2 * member
                           : 2 * (member - even) + 1;
}

static void add_collective(struct maker *maker)
{
    static const char *const names[] = {"MPI_Allreduce", "MPI_Bcast",     "MPI_Reduce",
                                        "MPI_Scan",      "MPI_Alltoallv", "MPI_Neighbor_alltoall"};
    enum pattern pattern = (enum pattern)below(maker, COUNT_OF(names));
    int comm = below(maker, 4), size = comm == 2 ? (maker->ranks + 1) / 2 : maker->ranks,
        root = below(maker, size), immediate = below(maker, 3) == 0;
    size_t calls[MOST_RANKS];
    for (int member = 0; member < size; member++)
        calls[member] = enter(maker, rank_of(maker, comm, member));
    for (int member = 0; member < size; member++) {
        struct pending pending = {.must_wait = pattern <= TO_ROOT};
        for (int other = 0; other < size; other++)
            if (needs(pattern, member, other, root, size))
                pending.needs[pending.need_count++] = calls[other];
        char ops[80], peer[32] = "";
        if (pattern == FROM_ROOT || pattern == TO_ROOT)
            TEXT_PRINT(peer, "root=%d", rank_of(maker, comm, root));
        if (pattern == RING)
            TEXT_PRINT(peer, "sources=%d", rank_of(maker, comm, (member + 1) % size));
        TEXT_PRINT(ops, "%s%s comm=%d bytes=8 %s", immediate ? "coll_done:" : "coll",
                   immediate ? names[pattern] : "", comm, peer);
        finish_side(maker, calls[member], immediate ? "MPI_Start" : names[pattern],
                    immediate ? "icoll" : NULL, ops, pending);
    }
}

/* Computes the ideal runtime by passing over all calls until no time changes. A call needs only
 * calls that were entered before it ended, so there is no cycle and the order does not matter. */
static int64_t work_out_ideal(struct maker *maker)
{
    int64_t latest_us = 0;
    for (bool changed = true; changed;) {
        changed = false;
        for (struct call *call = maker->calls.items; call < ARRAY_END(&maker->calls); call++) {
            const struct call *before =
                call->previous == SIZE_MAX ? NULL : &maker->calls.items[call->previous];
            int64_t free_us = before ? before->ideal_enter_us : 0;
            for (size_t i = 0; before && i < before->needs.count; i++) {
                const struct call *needed = &maker->calls.items[before->needs.items[i]];
                free_us = needed->enter_us <= before->leave_us
                              ? MAXIMUM(free_us, needed->ideal_enter_us)
                              : free_us;
            }
            changed |= call->ideal_enter_us != free_us + call->burst_us;
            call->ideal_enter_us = free_us + call->burst_us;
            latest_us = MAXIMUM(latest_us, call->ideal_enter_us);
        }
    }
    return latest_us;
}

struct random_program random_program(uint64_t seed, int actions, int ranks, int tick_us)
{
    struct random_program program = {0};
    size_t size;
    struct maker maker = {
        .random = seed, .tick_us = tick_us, .out = open_memstream(&program.script, &size)};
    maker.ranks = ranks > 1 ? ranks : 2 + below(&maker, FEW_RANKS - 1);
    memset(maker.last, 0xFF, sizeof maker.last);
    fprintf(maker.out, "ranks %d", maker.ranks);
    for (int comm = 1; comm <= 3; comm++)
        for (int member = 0; member < (comm != 2 ? maker.ranks : (maker.ranks + 1) / 2); member++)
            fprintf(maker.out, "%s %d", member ? "" : "\ncomm", rank_of(&maker, comm, member));
    fputc('\n', maker.out);
    for (int action = 0; action < actions; action++) {
        (below(&maker, 4) ? add_message : add_collective)(&maker);
        for (int rank = 0; rank < maker.ranks; rank++)
            if (maker.pending_count[rank] == MOST_PENDING || below(&maker, 12) == 0)
                wait_for_some(&maker, rank, maker.pending_count[rank] == MOST_PENDING);
    }
    for (int rank = 0; rank < maker.ranks; rank++) {
        wait_for_some(&maker, rank, true);
        print(&maker, enter(&maker, rank), "MPI_Finalize", "");
    }
    fclose(maker.out);
    program.ideal_us = work_out_ideal(&maker);
    program.messages = maker.messages;
    for (size_t i = 0; i < maker.calls.count; i++)
        ARRAY_FREE(&maker.calls.items[i].needs);
    ARRAY_FREE(&maker.calls);
    return program;
}
