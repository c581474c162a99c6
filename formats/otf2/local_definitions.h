/* A location's .def file maps the ids in its events to the global ones, and corrects its clock.
 * libotf2 would look those tables up anew for every id of every event, which is a tenth of the time
 * of reading. So the decoder maps the ids itself. */
#ifndef FORMATS_OTF2_LOCAL_DEFINITIONS_H
#define FORMATS_OTF2_LOCAL_DEFINITIONS_H

#include "formats/otf2/definitions.h"

/* A zeroed one changes nothing. */
struct local_definitions {
    struct id_table ids[OTF2_MAPPING_MAX];
    bool shifts_clock;
};

/* Fills a zeroed one. Call local_definitions_free even if it fails. */
bool local_definitions_read(struct local_definitions *local, OTF2_Reader *reader,
                            OTF2_LocationRef location);
void local_definitions_free(struct local_definitions *local);

static inline uint32_t global_id(const struct local_definitions *local, OTF2_MappingType type,
                                 uint32_t id)
{
    uint32_t mapped = id_table_get(&local->ids[type], id);
    return mapped == NO_ID ? id : mapped;
}

#endif
