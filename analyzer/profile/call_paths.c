#include "analyzer/profile/call_paths.h"

#include "common/text.h"

enum { MOST_NODES = 50000, MOST_PATHS = 1000 };

/* 0 if it is new and the tree is full. */
static uint32_t child_of(struct call_paths *paths, uint32_t parent, uint32_t routine)
{
    uint32_t child = (uint32_t)map_get(&paths->index, parent, routine);
    if (!child && paths->nodes.count < MOST_NODES) {
        child = (uint32_t)paths->nodes.count;
        ARRAY_PUSH(&paths->nodes, (struct path_node){parent, routine});
        map_put(&paths->index, parent, routine, child);
    }
    return child;
}

static void descend(struct call_paths *paths, uint32_t routine, bool counts)
{
    uint32_t child = paths->beyond ? 0 : child_of(paths, paths->current, routine);
    paths->beyond += !child;
    if (child) {
        paths->current = child;
        paths->nodes.items[child].totals.visits += counts;
    }
}

void call_paths_add(struct call_paths *paths, const struct step *step, int64_t burst_ns,
                    int64_t step_ns, bool counts)
{
    ARRAY_EXTEND(&paths->nodes, 1);
    struct path_node *node = &paths->nodes.items[paths->current];
    node->totals.inclusive_ns += (double)(burst_ns + step_ns);
    node->totals.exclusive_ns += (double)burst_ns;
    node->totals.mpi_ns += step->kind == STEP_CALL ? (double)step_ns : 0;
    if (step->kind == STEP_ENTER)
        descend(paths, step->routine, counts);
    else if (step->kind == STEP_END)
        paths->beyond = paths->current = 0;
    else if (step->kind == STEP_LEAVE && paths->beyond)
        paths->beyond--;
    else if (step->kind == STEP_LEAVE)
        paths->current = node->parent;
}

void call_paths_hand_over(struct call_paths *paths, byte_array *buffer)
{
    BUFFER_PUT_ARRAY(buffer, &paths->nodes);
    ARRAY_FREE(&paths->nodes);
    map_free(&paths->index);
}

void call_paths_merge(struct call_paths *paths, const void **at)
{
    /* What each of its nodes has become. One that finds no room adds its time to its parent's. */
    struct merged {
        uint32_t node;
        bool is_beyond;
    };
    ARRAY(struct merged) merged = {0};
    ARRAY_EXTEND(&paths->nodes, 1);
    FOR_EACH_TAKEN (struct path_node, node, at) {
        struct merged into = {0};
        if (merged.count) {
            struct merged parent = merged.items[node->parent];
            uint32_t child = parent.is_beyond ? 0 : child_of(paths, parent.node, node->routine);
            into = (struct merged){child ? child : parent.node, !child};
        }
        struct region_profile *totals = &paths->nodes.items[into.node].totals;
        totals->visits += into.is_beyond ? 0 : node->totals.visits;
        totals->inclusive_ns += node->totals.inclusive_ns;
        totals->exclusive_ns += node->totals.exclusive_ns;
        totals->mpi_ns += node->totals.mpi_ns;
        ARRAY_PUSH(&merged, into);
    }
    ARRAY_FREE(&merged);
}

static bool is_recursive(const struct call_paths *paths, const struct path_node *node)
{
    uint32_t above = node->parent;
    while (above && paths->nodes.items[above].routine != node->routine)
        above = paths->nodes.items[above].parent;
    return above != 0;
}

/* Of a very long path, the start is left out. */
static void add_path(const struct call_paths *paths, const struct trace *trace,
                     const struct path_node *node, struct profile *profile)
{
    char name[1024] = "", longer[sizeof name - 8];
    struct region_profile path = node->totals;
    for (; node != paths->nodes.items; node = &paths->nodes.items[node->parent]) {
        bool fits = TEXT_PRINT(longer, "%s%s%s", names_text(&trace->routine_names, node->routine),
                               *name ? " > " : "", name);
        if (!fits && *name)
            TEXT_PRINT(longer, "%s", name);
        TEXT_PRINT(name, "%s%s", fits ? "" : "... ", longer);
        if (!fits)
            break;
    }
    path.name = profile_keep(profile, name);
    ARRAY_PUSH(&profile->paths, path);
}

static int by_time(const void *left, const void *right)
{
    const struct region_profile *a = left, *b = right;
    return a->inclusive_ns != b->inclusive_ns ? COMPARE(b->inclusive_ns, a->inclusive_ns)
           : a->visits != b->visits           ? COMPARE(b->visits, a->visits)
                                              : strcmp(a->name, b->name);
}

static void keep_used(region_list *list)
{
    ARRAY_SORT(list, by_time);
    while (list->count && ARRAY_LAST(list)->inclusive_ns + ARRAY_LAST(list)->visits == 0)
        list->count--;
}

void call_paths_finish(struct call_paths *paths, const struct trace *trace, struct profile *profile)
{
    struct path_node *nodes = paths->nodes.items;
    ARRAY_EXTEND(&profile->regions, trace->routines.count);
    /* Children come after their parents. */
    for (size_t i = paths->nodes.count; i-- > 1;) {
        struct region_profile *region = &profile->regions.items[nodes[i].routine];
        nodes[nodes[i].parent].totals.inclusive_ns += nodes[i].totals.inclusive_ns;
        nodes[nodes[i].parent].totals.mpi_ns += nodes[i].totals.mpi_ns;
        region->visits += nodes[i].totals.visits;
        region->exclusive_ns += nodes[i].totals.exclusive_ns;
        if (!is_recursive(paths, &nodes[i])) {
            region->inclusive_ns += nodes[i].totals.inclusive_ns;
            region->mpi_ns += nodes[i].totals.mpi_ns;
        }
    }
    for (size_t i = 1; i < paths->nodes.count; i++)
        if (paths->nodes.count <= MOST_PATHS ||
            nodes[i].totals.inclusive_ns >= nodes[0].totals.inclusive_ns / MOST_PATHS)
            add_path(paths, trace, &nodes[i], profile);
    for (size_t i = 0; i < profile->regions.count; i++)
        profile->regions.items[i].name =
            profile_keep(profile, names_text(&trace->routine_names, i));

    keep_used(&profile->regions);
    keep_used(&profile->paths);
    ARRAY_FREE(&paths->nodes);
    map_free(&paths->index);
}
