/* A call tree with one node for each path of functions, where the trace's own has one for each path
 * of lines. A function that calls itself stays one node. The functions are those of trace.tree, and
 * after them the trace's routines, which stand for instrumented functions and other regions. */
#ifndef FORMATS_MODEL_FUNCTION_TREE_H
#define FORMATS_MODEL_FUNCTION_TREE_H

#include "formats/model/trace.h"

/* Useful time, and the number of samples that it rests on. */
struct sampled_time {
    double time_ns, samples;
};

static inline void sampled_time_add(struct sampled_time *sum, struct sampled_time part)
{
    sum->time_ns += part.time_ns;
    sum->samples += part.samples;
}

struct function_node {
    uint32_t parent, function;
    struct sampled_time own;    /* in the function itself */
    struct sampled_time recent; /* the part of that since function_tree_forget_recent */
};

/* Node 0 is the root, and has function 0. Its own time is that which is in no known function. */
struct function_tree {
    const struct trace *trace;
    ARRAY(struct function_node) nodes; /* children after their parents */
    id_array recent;                   /* the nodes that have recent time */
    struct map index;
    id_array node_of_site, known_sites; /* the second lists where the first is not 0 */
};

struct function_tree function_tree_new(const struct trace *trace);
void function_tree_clear(struct function_tree *tree);
void function_tree_free(struct function_tree *tree);

static inline uint32_t function_of_routine(const struct trace *trace, uint32_t routine)
{
    return (uint32_t)trace->tree.functions.count + routine;
}

/* Stands for all the functions that a summary has not kept. Routine 0 has no other use. */
static inline uint32_t function_of_unkept(const struct trace *trace)
{
    return function_of_routine(trace, 0);
}

/* These two add the node if it is new. */
uint32_t function_tree_child(struct function_tree *tree, uint32_t parent, uint32_t function);
uint32_t function_tree_node_of(struct function_tree *tree, uint32_t site);

void function_tree_add_time(struct function_tree *tree, uint32_t node, struct sampled_time time);
void function_tree_forget_recent(struct function_tree *tree);

const char *function_tree_name(const struct function_tree *tree, uint32_t function);

/* The names from the root down to the node, with `separator` between them. Any of the bytes
 * `banned` in a name becomes '_'. The caller frees it. */
char *function_tree_path(const struct function_tree *tree, uint32_t node, const char *separator,
                         const char *banned);

#endif
