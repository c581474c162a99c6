#include "tracer/mpi/comms.h"

/* The bound of two tables. `groups` is then emptied: a group that is defined twice does no harm. */
#define MOST_REMEMBERED 50000U

/* Recursive, for a signal handler that frees communicators before it calls MPI_Finalize. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct map by_handle;   /* (handle, kind) to its known_comm */
static struct map groups;      /* key of the members to id + 1 */
static struct map occurrences; /* key to count */
static struct map made_up;     /* key of a made-up duplicate to id + 1 */
static uint32_t group_count, comm_count;
static word world;
static struct known_comm *world_comm; /* needs no search and no lock */
static bool warned_of_outsiders;

struct comm_key key_mix(struct comm_key key, uint64_t value)
{
    return (struct comm_key){hash_pair(key.a + 1, value), hash_pair(value + key.a, key.b + 1)};
}

static struct comm_key key_join(struct comm_key key, struct comm_key other)
{
    return key_mix(key_mix(key, other.a), other.b);
}

/* Under the lock. Gives the id of the group, defining it if it is new, and its hash in `key`. */
static uint32_t define_group(const rank_list *ranks, struct comm_key *key)
{
    ARRAY(struct journal_range) ranges = {0};
    bool built = true;
    *key = (struct comm_key){0};
    for (size_t i = 0; built && i < ranks->count; i++) {
        struct journal_range *last = ranges.count ? ARRAY_LAST(&ranges) : NULL;
        *key = key_mix(*key, (uint64_t)ranks->items[i]);
        if (last && last->count == 1)
            last->stride = ranks->items[i] - last->first;
        if (last && ranks->items[i] == ranks->items[i - 1] + last->stride)
            last->count++;
        else
            built = ARRAY_PUSH(&ranges, (struct journal_range){ranks->items[i], 1, 1});
    }
    uint32_t id = (uint32_t)map_get(&groups, key->a, key->b) - 1;
    if (id == JOURNAL_NONE && built &&
        journal_append(&recorder.journal, CHUNK_GROUP, 0, ranges.items,
                       ranges.count * sizeof *ranges.items, NULL)) {
        if (groups.count >= MOST_REMEMBERED)
            map_clear(&groups);
        id = group_count++;
        map_put(&groups, key->a, key->b, group_count);
    }
    ARRAY_FREE(&ranges);
    return id;
}

/* What a summary has in place of an id: see formats/journal/sums.h. */
static uint32_t members_in_all(const struct known_comm *comm)
{
    return (uint32_t)(comm->size + (comm->inter ? comm->peers : 0));
}

/* Under the lock. Takes a copy of `comm`, and gives it its id. */
static struct known_comm *enter(enum handle_kind kind, word handle, const struct known_comm *comm,
                                const struct known_comm *parent)
{
    struct known_comm *kept = malloc(sizeof *kept);
    struct map_entry *entry = map_place(&by_handle, handle, kind);
    if (!kept || !entry) {
        free(kept);
        return NULL;
    }
    comms_drop((struct known_comm *)entry->value);
    map_fill(&by_handle, entry, (word)kept);
    *kept = *comm;
    struct journal_comm record = {{comm->key.a, comm->key.b},
                                  comm->group,
                                  comm->second,
                                  parent ? parent->id : JOURNAL_NONE,
                                  0};
    if (!comm->untracked &&
        journal_append(&recorder.journal, CHUNK_COMM, 0, &record, sizeof record, NULL))
        kept->id = recorder.settings.summary ? members_in_all(comm) : comm_count++;
    else
        kept->untracked = true;
    return kept->untracked ? NULL : kept;
}

static bool list_all(rank_list *ranks, int size)
{
    ranks->count = 0;
    if (!ARRAY_EXTEND(ranks, (size_t)size))
        return false;
    for (int i = 0; i < size; i++)
        ranks->items[i] = i;
    return true;
}

static bool translate(word from, word to, rank_list *ranks)
{
    int *translated = calloc(ranks->count + 1, sizeof *translated);
    bool done = translated &&
                (!ranks->count || mpi.Group_translate_ranks(from, (int)ranks->count, ranks->items,
                                                            to, translated) == 0);
    for (size_t i = 0; done && i < ranks->count; i++) {
        ranks->items[i] = translated[i];
        done = translated[i] != abi.undefined;
    }
    free(translated);
    return done;
}

bool group_translate(word from, word to, rank_list *ranks)
{
    int size = 0;
    return mpi.Group_size(from, &size) == 0 && list_all(ranks, size) && translate(from, to, ranks);
}

void comms_start(word world_group, int rank, int size)
{
    world = world_group;
    rank_list ranks = {0};
    struct known_comm all = {
        .rank = rank, .size = size, .peers = size, .key = {1, 1}, .second = JOURNAL_NONE};
    all.untracked = !list_all(&ranks, size);
    all.group = define_group(&ranks, &all.members);
    world_comm = enter(HANDLE_COMM, abi.comm_world, &all, NULL);
    ARRAY_FREE(&ranks);
    struct known_comm self = {
        .size = 1, .peers = 1, .key = {2, 2}, .group = JOURNAL_NONE, .second = JOURNAL_NONE};
    enter(HANDLE_COMM, abi.comm_self, &self, NULL);
}

void comms_stop(void)
{
    if (world)
        mpi.Group_free(&world);
    world = 0;
}

void comms_restart(word world_group)
{
    world = world_group;
}

static bool members_of(word handle, int (*get_group)(word, word *), rank_list *ranks)
{
    word group = 0;
    if (get_group(handle, &group) != 0)
        return false;
    bool inside = group_translate(group, world, ranks);
    mpi.Group_free(&group);
    return inside;
}

/* Both sides of an intercommunicator must list its groups in one order. */
static void define_members(struct known_comm *comm, const rank_list *local, const rank_list *remote)
{
    bool swapped =
        comm->inter && remote->count && local->count && remote->items[0] < local->items[0];
    struct comm_key second = {0};
    comm->group = define_group(swapped ? remote : local, &comm->members);
    comm->second = comm->inter ? define_group(swapped ? local : remote, &second) : JOURNAL_NONE;
    comm->members = key_join(comm->members, second);
    comm->untracked = comm->group == JOURNAL_NONE || (comm->inter && comm->second == JOURNAL_NONE);
}

RARELY struct known_comm *comms_add(word handle, const struct known_comm *parent,
                                    struct comm_key key, bool counted)
{
    KEEPING_ERRNO;
    int inter = 0;
    rank_list local = {0}, remote = {0};
    struct known_comm comm = {0};
    mpi.Comm_test_inter(handle, &inter);
    mpi.Comm_rank(handle, &comm.rank);
    comm.inter = inter;
    comm.untracked = !members_of(handle, mpi.Comm_group, &local) ||
                     (inter && !members_of(handle, mpi.Comm_remote_group, &remote));
    comm.size = (int)local.count;
    comm.peers = (int)(inter ? remote.count : local.count);
    table_lock(&lock);
    if (comm.untracked && !warned_of_outsiders)
        recorder_note(JOURNAL_WARNING, "the run communicates with processes outside "
                                       "MPI_COMM_WORLD; waiting for those counts as transfer time");
    warned_of_outsiders |= comm.untracked;
    if (!comm.untracked)
        define_members(&comm, &local, &remote);
    comm.key = key_join(key, comm.members);
    if (counted) {
        /* A program that fills this table uses new tags or members each time, which rarely
         * recur. */
        uint64_t occurrence = map_get(&occurrences, comm.key.a, comm.key.b) + 1;
        if (occurrence > 1 || occurrences.count < MOST_REMEMBERED)
            map_put(&occurrences, comm.key.a, comm.key.b, occurrence);
        comm.key = key_mix(comm.key, occurrence);
    }
    struct known_comm *added = enter(HANDLE_COMM, handle, &comm, parent);
    table_unlock(&lock);
    ARRAY_FREE(&local);
    ARRAY_FREE(&remote);
    return added;
}

struct known_comm *comms_add_duplicate(enum handle_kind kind, word handle,
                                       const struct known_comm *parent, struct comm_key key)
{
    KEEPING_ERRNO;
    struct known_comm comm = {.inter = parent->inter,
                              .rank = parent->rank,
                              .size = parent->size,
                              .peers = parent->peers,
                              .key = key_join(key, parent->members),
                              .members = parent->members,
                              .group = parent->group,
                              .second = parent->second,
                              .file = JOURNAL_NONE};
    TABLE_LOCKED(&lock);
    return enter(kind, handle, &comm, parent);
}

/* Under the lock. If it cannot be defined, the communicator itself has to do. */
static uint32_t define_made_up(const struct known_comm *parent, struct comm_key key)
{
    KEEPING_ERRNO;
    struct journal_comm record = {{key.a, key.b}, parent->group, parent->second, parent->id, 0};
    return !recorder.settings.summary &&
                   journal_append(&recorder.journal, CHUNK_COMM, 0, &record, sizeof record, NULL)
               ? comm_count++
               : parent->id;
}

uint32_t comms_id_for_persistent(struct known_comm *comm)
{
    enum { SALT = 11 };
    TABLE_LOCKED(&lock);
    return define_made_up(comm, key_mix(key_mix(key_join(comm->key, comm->members), SALT),
                                        ++comm->persistent_collectives));
}

/* The Nth message with each envelope is on the Nth duplicate, so that there are few of those. */
uint32_t comms_id_for_partitioned(const struct known_comm *comm, const struct op *op)
{
    enum { SALT = 13 };
    TABLE_LOCKED(&lock);
    struct comm_key base = key_mix(key_join(comm->key, comm->members), SALT),
                    envelope = key_mix(key_mix(key_mix(base, op->kind), (uint32_t)op->peer),
                                       (uint64_t)op->tag);
    uint64_t occurrence = map_get(&occurrences, envelope.a, envelope.b) + 1;
    map_put(&occurrences, envelope.a, envelope.b, occurrence);
    struct comm_key key = key_mix(base, occurrence);
    uint32_t id = (uint32_t)map_get(&made_up, key.a, key.b) - 1;
    if (id == JOURNAL_NONE) {
        id = define_made_up(comm, key);
        map_put(&made_up, key.a, key.b, (uint64_t)id + 1);
    }
    return id;
}

struct comm_key comms_next_key(struct known_comm *parent)
{
    return key_mix(parent->key, ++parent->creations);
}

struct known_comm *comms_find(enum handle_kind kind, word handle)
{
    handle = kind == HANDLE_FILE ? handle : handle_of(handle);
    if (handle == abi.comm_world && kind == HANDLE_COMM)
        return world_comm;
    table_lock(&lock);
    struct known_comm *comm = (struct known_comm *)map_get(&by_handle, handle, kind);
    table_unlock(&lock);
    if (UNLIKELY(!comm))
        return kind == HANDLE_COMM && handle != abi.comm_null
                   ? comms_add(handle, NULL, (struct comm_key){3, 3}, false)
                   : NULL;
    return comm->untracked ? NULL : comm;
}

bool comms_copy(word handle, struct known_comm *copy)
{
    TABLE_LOCKED(&lock);
    const struct known_comm *comm =
        (struct known_comm *)map_get(&by_handle, handle_of(handle), HANDLE_COMM);
    if (comm)
        *copy =
            (struct known_comm){.id = comm->id, .untracked = comm->untracked, .peers = comm->peers};
    return comm != NULL;
}

struct known_comm *comms_remove(enum handle_kind kind, word handle)
{
    TABLE_LOCKED(&lock);
    struct map_entry *entry =
        handle == abi.comm_world && kind == HANDLE_COMM ? NULL : map_find(&by_handle, handle, kind);
    struct known_comm *comm = entry ? (struct known_comm *)entry->value : NULL;
    if (entry)
        map_remove(&by_handle, entry);
    return comm;
}

void comms_restore(enum handle_kind kind, word handle, struct known_comm *comm)
{
    TABLE_LOCKED(&lock);
    if (comm && !map_put(&by_handle, handle, kind, (word)comm))
        comms_drop(comm);
}

void comms_drop(struct known_comm *comm)
{
    if (!comm)
        return;
    ARRAY_FREE(&comm->targets);
    ARRAY_FREE(&comm->origins);
    free(comm);
}

static bool list_cartesian(struct known_comm *comm, word handle, rank_list *sources)
{
    int dimensions = 0;
    if (mpi.Cartdim_get(handle, &dimensions) != 0 || !ARRAY_EXTEND(sources, 2 * (size_t)dimensions))
        return false;
    for (int i = 0; i < dimensions; i++)
        mpi.Cart_shift(handle, i, 1, &sources->items[2 * (size_t)i],
                       &sources->items[2 * (size_t)i + 1]);
    for (size_t i = 0; i < MINIMUM(sources->count, 64); i++)
        comm->missing_neighbours |= (uint64_t)(sources->items[i] == abi.proc_null) << i;
    comm->in_degree = comm->out_degree = 2 * dimensions;
    return true;
}

static bool list_sources(struct known_comm *comm, word handle, rank_list *sources)
{
    int topology = abi.undefined, weighted;
    mpi.Topo_test(handle, &topology);
    if (topology == abi.cartesian)
        return list_cartesian(comm, handle, sources);
    if (topology == abi.graph) {
        mpi.Graph_neighbors_count(handle, comm->rank, &comm->in_degree);
        comm->out_degree = comm->in_degree;
        return !comm->in_degree ||
               (ARRAY_EXTEND(sources, (size_t)comm->in_degree) &&
                mpi.Graph_neighbors(handle, comm->rank, comm->in_degree, sources->items) == 0);
    }
    if (topology != abi.distributed_graph ||
        mpi.Dist_graph_neighbors_count(handle, &comm->in_degree, &comm->out_degree, &weighted) != 0)
        return false;
    size_t in = (size_t)comm->in_degree, out = (size_t)comm->out_degree;
    if (!ARRAY_EXTEND(sources, 2 * (in + out) + 1))
        return false;
    sources->count = in;
    int *all = sources->items;
    return mpi.Dist_graph_neighbors(handle, comm->in_degree, all, all + in, comm->out_degree,
                                    all + 2 * in, all + 2 * in + out) == 0;
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

RARELY bool comms_learn_neighbours(struct known_comm *comm, word handle)
{
    if (comm->has_neighbours)
        return true;
    rank_list sources = {0};
    word group = 0;
    if (list_sources(comm, handle, &sources) && mpi.Comm_group(handle, &group) == 0) {
        size_t distinct = 0;
        ARRAY_SORT(&sources, by_value);
        for (size_t i = 0; sources.items && i < sources.count; i++)
            if (sources.items[i] >= 0 &&
                (!distinct || sources.items[i] != sources.items[distinct - 1]))
                sources.items[distinct++] = sources.items[i];
        sources.count = distinct;
        bool translated = translate(group, world, &sources);
        mpi.Group_free(&group);
        struct comm_key unused;
        table_lock(&lock);
        comm->sources = translated ? define_group(&sources, &unused) : JOURNAL_NONE;
        table_unlock(&lock);
        comm->has_neighbours = comm->sources != JOURNAL_NONE;
    }
    ARRAY_FREE(&sources);
    return comm->has_neighbours;
}
