#include "formats/model/skips.h"

#include "common/array.h"

static uint64_t skipped_kind(const struct op *op)
{
    switch (op->kind) {
    case OP_SEND:
        return OP_SKIPPED_SENDS;
    case OP_RECV:
    case OP_RECV_DONE:
        return OP_SKIPPED_RECVS;
    case OP_COLLECTIVE:
    case OP_COLLECTIVE_DONE:
        return OP_SKIPPED_COLLECTIVES;
    default:
        return op->kind >= OP_SKIPPED_SENDS && op->count ? op->kind : OP_NONE;
    }
}

/* Sets the op's key in the map, and returns the OP_SKIPPED_* that counts it, or OP_NONE. */
static uint64_t key_of(const struct op *op, uint64_t *a, uint64_t *b)
{
    uint64_t kind = op->mode & MODE_OPEN ? OP_NONE : skipped_kind(op);
    bool message = kind != OP_SKIPPED_COLLECTIVES;
    *a = (uint64_t)op->comm << 32 | (message ? (uint32_t)op->tag : 0);
    *b = kind << 40 | (uint64_t)(op->mode & MODE_SIGNAL) << 32 |
         (uint32_t)(message ? op->peer : PEER_NONE);
    return kind;
}

struct map_entry *skips_find(const struct map *skips, const struct op *op)
{
    uint64_t a, b;
    key_of(op, &a, &b);
    return map_find(skips, a, b);
}

bool skips_count(struct map *skips, const struct op *op, size_t most)
{
    uint64_t a, b, kind = key_of(op, &a, &b);
    if (kind == OP_NONE)
        return true;
    struct map_entry *entry = skips->count < most ? map_place(skips, a, b) : map_find(skips, a, b);
    if (entry)
        map_fill(skips, entry,
                 entry->value + (kind == op->kind ? MINIMUM(op->count, UINT64_C(1) << 40) : 1));
    return entry != NULL;
}

struct op skips_op(const struct map_entry *entry)
{
    return (struct op){.kind = (uint8_t)(entry->b >> 40),
                       .mode = (uint8_t)(entry->b >> 32),
                       .comm = (uint32_t)(entry->a >> 32),
                       .peer = (int32_t)entry->b,
                       .count = entry->value,
                       .tag = (int32_t)entry->a};
}
