/* Each rank numbers its routines, call sites and so on by itself while it is recorded. These arrays
 * give the trace's id for each of one rank's ids. */
#ifndef FORMATS_MODEL_ID_MAPS_H
#define FORMATS_MODEL_ID_MAPS_H

#include "common/array.h"

struct id_maps {
    id_array routines, sites, comms, groups, files;
    id_array counters, device_streams;
};

static inline void id_maps_free(struct id_maps *maps)
{
    ARRAY_FREE(&maps->routines);
    ARRAY_FREE(&maps->sites);
    ARRAY_FREE(&maps->comms);
    ARRAY_FREE(&maps->groups);
    ARRAY_FREE(&maps->files);
    ARRAY_FREE(&maps->counters);
    ARRAY_FREE(&maps->device_streams);
}

#endif
