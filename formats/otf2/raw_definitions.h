/* Reads an archive's global definitions as written, for definitions.h to interpret. All are read
 * first, because tools use sparse ids, define things twice and refer to later definitions. */
#ifndef FORMATS_OTF2_RAW_DEFINITIONS_H
#define FORMATS_OTF2_RAW_DEFINITIONS_H

#include "common/map.h"
#include "formats/otf2/extensions.h"

/* The comments say which fields of struct raw_definition each kind uses, and for what. */
enum definition_kind {
    DEFINES_STRING,        /* value: index in `strings` */
    DEFINES_ATTRIBUTE,     /* name */
    DEFINES_TREE_NODE,     /* name */
    DEFINES_TREE_PROPERTY, /* name, type, value */
    DEFINES_PROCESS,       /* name, type, value: tree node, other: creator */
    DEFINES_RANK_PROPERTY, /* id: process; name, type, value */
    DEFINES_LOCATION,      /* name, type, value: process, other: declared events */
    DEFINES_REGION,        /* name, type: paradigm, value: role, other: file << 32 | line */
    DEFINES_GROUP,         /* type, value: flags, members. Only those of MPI */
    DEFINES_RANK_ORDER,    /* members: the locations of the MPI ranks */
    DEFINES_COMM,          /* value: group, other: second group, name: parent */
    DEFINES_WINDOW,        /* value: communicator */
    DEFINES_FILE,          /* name: its path */
    DEFINES_HANDLE,        /* of a file. name, value: communicator, other: file */
    DEFINES_COUNTER,       /* name, type: mode, value: source, other: base << 32 | exponent */
    DEFINES_COUNTER_SET,   /* members. Only those read with each Enter and Leave */
    DEFINES_SOURCE_LINE,   /* name: file, value: line */
    DEFINES_CONTEXT,       /* name: region, value: source line, other: parent */
    DEFINES_KIND_COUNT
};

struct raw_definition {
    uint64_t id, value, other;
    uint32_t name, type;
    size_t first_member, member_count;
};

struct raw_definitions {
    uint64_t ticks_per_second, origin_ticks;
    int64_t date_ns; /* of the origin, since 1970; 0 if it is not given */
    ARRAY(struct raw_definition) of[DEFINES_KIND_COUNT];
    ARRAY(uint64_t) members; /* of all groups and counter sets, one after another */
    struct names strings;
    struct map index; /* (kind, id) to index in `of[kind]` + 1 */
};

bool raw_definitions_read(struct raw_definitions *raw, OTF2_Reader *reader, struct error *error);
void raw_definitions_free(struct raw_definitions *raw);

/* NULL if it is not defined. */
const struct raw_definition *raw_definitions_find(const struct raw_definitions *raw,
                                                  enum definition_kind kind, uint64_t id);

/* The text of a string, or "" if it is not defined. */
const char *raw_definitions_string(const struct raw_definitions *raw, uint64_t id);

#endif
