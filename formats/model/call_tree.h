/* The calling-context tree of a trace. A site is a node of it: a frame, which is a place in a
 * function, and the site that called that function. Steps and samples name sites, and so stand for
 * whole call paths. An inlined function has frames of its own, like any other.
 *
 * Everything is numbered from 1, and a site after its parent. 0 stands for none, or unknown. */
#ifndef FORMATS_MODEL_CALL_TREE_H
#define FORMATS_MODEL_CALL_TREE_H

#include "common/names.h"

/* Readers make no path longer than this: they cut it off there, and start a new one. */
#define MAX_CALL_DEPTH 1024U

/* A function is known by its name, its file and, where that is given, its line. One without a
 * symbol is named after its binary and its start, as in "pw.x+0x4fe000". */
struct tree_function {
    uint32_t name; /* in `names` */
    uint32_t file; /* in `files`: its source file, or else its binary */
    uint32_t line;
};

struct tree_frame {
    uint32_t function;
    uint32_t file, line; /* without a line, the file is a binary */
    uint64_t address;    /* in that binary; 0 if there is a line, or for anywhere in the function */
};

struct site {
    uint32_t parent, frame;
    uint16_t depth;  /* the number of frames in its path */
    bool makes_call; /* steps name it, and not only samples or other sites */
};

struct call_tree {
    struct names names, files; /* the second has full paths */
    ARRAY(struct tree_function) functions;
    ARRAY(struct tree_frame) frames;
    ARRAY(struct site) sites;

    /* Indexes, for call_tree.c and site_text.c. */
    struct map function_index, frame_index, site_index;
    struct map last_namesake; /* from the hash of a base name to the last file that has it */
    id_array namesakes;       /* for each file, the one before it with the same base name */
    struct map callers;       /* see site_inner_key */
};

/* A frame in words, as a reader finds it. NULL and 0 stand for what is not known. */
struct frame_source {
    const char *function, *function_file;
    uint32_t function_line;
    const char *file;
    uint32_t line;
    uint64_t address;
};

void call_tree_init(struct call_tree *tree);
void call_tree_free(struct call_tree *tree);

/* Each of these gives the number of what it is given, which is added if it is new. */
uint32_t call_tree_add_file(struct call_tree *tree, const char *path);
uint32_t call_tree_add_function(struct call_tree *tree, struct tree_function function);
uint32_t call_tree_add_frame(struct call_tree *tree, struct tree_frame frame);
uint32_t call_tree_add_source(struct call_tree *tree, const struct frame_source *source);
uint32_t call_tree_add_site(struct call_tree *tree, uint32_t parent, uint32_t frame);

/* The frame of a text such as "solve (main.c:12)", which is all that version 1 of each format has.
 * frame_text gives the same text back. */
uint32_t call_tree_add_text(struct call_tree *tree, const char *text);

/* Sets `makes_call`, and gives the site. */
uint32_t call_tree_mark_call(struct call_tree *tree, uint32_t site);

static inline uint32_t site_function(const struct call_tree *tree, uint32_t site)
{
    return tree->frames.items[tree->sites.items[site].frame].function;
}

static inline const char *function_name_of(const struct call_tree *tree, uint32_t function)
{
    return names_text(&tree->names, tree->functions.items[function].name);
}

/* The nearest site above that has another frame. One frame repeats in recursion, and where an
 * OpenMP construct begins. */
static inline uint32_t site_caller(const struct call_tree *tree, uint32_t site)
{
    uint32_t frame = tree->sites.items[site].frame;
    while (site && tree->sites.items[site].frame == frame)
        site = tree->sites.items[site].parent;
    return site;
}

/* tree->callers says, for the innermost frames of each path that makes a call, which frame comes
 * next: its number, or MANY_CALLERS if the paths part there. This extends its key by a frame. */
#define MANY_CALLERS UINT64_MAX

static inline uint64_t site_inner_key(uint64_t key, uint32_t frame)
{
    return hash_pair(key, frame);
}

#endif
