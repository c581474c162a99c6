/* What poptrace adds to OTF2, all of it in attributes and properties that other tools ignore.
 * doc/formats.md describes it. A name that has been released must never change what it means.
 *
 * An op for which OTF2 has no record is written as attributes of another event, its carrier: the
 * event that ends the step, or a ParameterUnsignedInt event that is added for the purpose. */
#ifndef FORMATS_OTF2_EXTENSIONS_H
#define FORMATS_OTF2_EXTENSIONS_H

#include "formats/model/trace.h"
#include "formats/otf2/errors.h"

#include <otf2/otf2.h>

#define EXTENSION_VERSION 2
#define EXTENSION_VERSION_PROPERTY "POPTRACE::VERSION"
#define EXTENSION_PREFIX "poptrace:v1:"
#define EXTENSION_PREFIX_2 "poptrace:v2:" /* of the names that came with version 2 */

/* Properties of the root of the system tree. */
#define EXTENSION_FLAGS EXTENSION_PREFIX "flags"
#define EXTENSION_WARNING EXTENSION_PREFIX "warning"

/* Likewise: the call tree (definitions_codec.h) in hexadecimal, in as many pieces as it takes.
 * OTF2's calling contexts are of no use here, as their events may not stand beside Enter and Leave.
 */
#define EXTENSION_CALL_TREE EXTENSION_PREFIX_2 "call_tree"

/* A sample is a ParameterString event of this parameter, whose string stands for its site. */
#define EXTENSION_SAMPLE EXTENSION_PREFIX_2 "sample"

/* The region of MPI calls whose names are not known. Scalasca requires the prefix MPI_. */
#define EXTENSION_UNNAMED_CALL "MPI_(unnamed)"

/* A property of a rank: see track_text.h. */
#define EXTENSION_TRACK EXTENSION_PREFIX "track"

/* Properties of the location group of a device: see struct stream_description. */
#define EXTENSION_DEVICE_MODEL EXTENSION_PREFIX_2 "device_model"
#define EXTENSION_DEVICE_ADDRESS EXTENSION_PREFIX_2 "device_address"

enum extension_attribute {
    ATTRIBUTE_SITE, /* on Enter */
    ATTRIBUTE_MODE, /* on a standard record, where the name of the call does not tell the mode */
    ATTRIBUTE_OP,   /* up to ATTRIBUTE_FILE, these describe an op that has no standard record */
    ATTRIBUTE_COMM,
    ATTRIBUTE_PEER,
    ATTRIBUTE_SOURCES,
    ATTRIBUTE_BYTES,
    ATTRIBUTE_DETAIL,
    ATTRIBUTE_FILE,
    ATTRIBUTE_WORK, /* this and the rest are on a stream, as may be the site and the bytes */
    ATTRIBUTE_QUEUED,
    ATTRIBUTE_LAUNCHER,
    ATTRIBUTE_DELAYED,
    ATTRIBUTE_COUNT
};

struct extension_attribute_definition {
    const char *name, *description;
    OTF2_Type type;
};

extern const struct extension_attribute_definition extension_attributes[ATTRIBUTE_COUNT];

/* The names of the properties that hold trace.notes, rank.facts and rank.texts. */
extern const char *const extension_notes[NOTE_COUNT];
extern const char *const extension_facts[FACT_COUNT];
extern const char *const extension_texts[TEXT_COUNT];

/* The names of the regions for steps that are neither calls nor user regions; else NULL. */
extern const char *const extension_regions[STEP_KIND_COUNT];

#endif
