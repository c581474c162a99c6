/* What poptrace adds to OTF2, all of it in attributes and properties that other tools pass over.
 * doc/formats.md describes it. Released names keep their meaning for ever; a new meaning takes a
 * new name. */
#ifndef FORMATS_OTF2_EXTENSIONS_H
#define FORMATS_OTF2_EXTENSIONS_H

#include "formats/model/trace.h"
#include "formats/otf2/complaints.h"

#include <otf2/otf2.h>

#define DIALECT_VERSION 1
#define DIALECT_VERSION_PROPERTY "POPTRACE::VERSION"
#define DIALECT_PREFIX "poptrace:v1:"

/* Properties of the root of the system tree. */
#define DIALECT_FLAGS DIALECT_PREFIX "flags"
#define DIALECT_WARNING DIALECT_PREFIX "warning"

/* The region of MPI calls whose names are not known. Scalasca needs MPI_ before every such name. */
#define DIALECT_UNNAMED_CALL "MPI_(unnamed)"

/* A property of a rank: see track_text.h. */
#define DIALECT_TRACK DIALECT_PREFIX "track"

enum dialect_attribute {
    ATTRIBUTE_SITE, /* on Enter */
    ATTRIBUTE_MODE, /* on a standard record, where the name of the call does not tell the mode */
    ATTRIBUTE_OP,   /* this and the rest describe an op that has no standard record */
    ATTRIBUTE_COMM,
    ATTRIBUTE_PEER,
    ATTRIBUTE_SOURCES,
    ATTRIBUTE_BYTES,
    ATTRIBUTE_DETAIL,
    ATTRIBUTE_COUNT
};

struct dialect_attribute_definition {
    const char *name, *description;
    OTF2_Type type;
};

extern const struct dialect_attribute_definition dialect_attributes[ATTRIBUTE_COUNT];
extern const char *const dialect_notes[NOTE_COUNT];
extern const char *const dialect_facts[FACT_COUNT];
extern const char *const dialect_texts[TEXT_COUNT];

/* The regions that stand for steps that are neither calls nor user regions; NULL for other kinds.
 */
extern const char *const dialect_regions[STEP_KIND_COUNT];

#endif
