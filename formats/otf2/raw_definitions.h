/* The global definitions of an archive as they were written, before any is interpreted. Producers
 * use sparse ids, define things twice and refer forwards, so all is collected first. */
#ifndef FORMATS_OTF2_RAW_DEFINITIONS_H
#define FORMATS_OTF2_RAW_DEFINITIONS_H

#include "common/map.h"
#include "formats/otf2/extensions.h"

enum definition_kind {
    DEFINES_STRING,        /* value: index in `strings` */
    DEFINES_ATTRIBUTE,     /* name */
    DEFINES_TREE_NODE,     /* name */
    DEFINES_TREE_PROPERTY, /* name, type, value */
    DEFINES_PROCESS,       /* type, value: tree node, other: creator */
    DEFINES_RANK_PROPERTY, /* id: process; name, type, value */
    DEFINES_LOCATION,      /* name, type, value: process, other: declared events */
    DEFINES_REGION,        /* name, type: paradigm, value: role */
    DEFINES_GROUP,         /* type, value: flags, members. Only those of MPI */
    DEFINES_RANK_ORDER,    /* members: the locations of the MPI ranks */
    DEFINES_COMM,          /* value: group, other: second group, name: parent */
    DEFINES_WINDOW,        /* value: communicator */
    DEFINES_FILE,          /* value: communicator */
    DEFINES_COUNTER,       /* name, type: mode */
    DEFINES_COUNTER_SET,   /* members. Only those read with each Enter and Leave */
    DEFINES_KIND_COUNT
};

struct definition {
    uint64_t id, value, other;
    uint32_t name, type;
    size_t first_member, member_count;
};

struct catalogue {
    uint64_t ticks_per_second, origin_ticks;
    ARRAY(struct definition) of[DEFINES_KIND_COUNT];
    ARRAY(uint64_t) members;
    struct names strings;
    struct map index; /* (kind, id) to position + 1 */
};

bool catalogue_read(struct catalogue *catalogue, OTF2_Reader *reader, struct error *error);
void catalogue_free(struct catalogue *catalogue);

/* NULL if it is not defined. */
const struct definition *catalogue_find(const struct catalogue *catalogue,
                                        enum definition_kind kind, uint64_t id);
const char *catalogue_string(const struct catalogue *catalogue, uint64_t id);

#endif
