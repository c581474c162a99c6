/* How the numbering of one rank, which knew nothing of the others, maps to the trace's. */
#ifndef FORMATS_MODEL_ID_MAPS_H
#define FORMATS_MODEL_ID_MAPS_H

#include "common/array.h"

struct id_maps {
    id_array routines, sites, comms, groups;
    id_array counters;
};

static inline void id_maps_free(struct id_maps *maps)
{
    ARRAY_FREE(&maps->routines);
    ARRAY_FREE(&maps->sites);
    ARRAY_FREE(&maps->comms);
    ARRAY_FREE(&maps->groups);
    ARRAY_FREE(&maps->counters);
}

#endif
