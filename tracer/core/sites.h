/* The rank's calling-context tree, whose nodes are the sites of its journal. Call paths and samples
 * both add to it. All these functions need recorder.definitions. */
#ifndef TRACER_CORE_SITES_H
#define TRACER_CORE_SITES_H

#include "formats/journal/frame_codec.h"
#include "tracer/core/code_map.h"

/* An address in a module, or a frame that is known by name. */
struct path_frame {
    uint32_t source; /* a module of the code map, or from sites_name_frame */
    bool is_named;
    enum code_kind kind;
    uint64_t address,
        function; /* less the module's bias; the second is where its function starts */
};

/* Each gives a frame whose source is NO_ID if it cannot be defined. */
struct path_frame sites_name_frame(const struct frame_source *source);
struct path_frame sites_frame_at(uintptr_t address, uintptr_t function);

/* Takes the frames off the end of a whole stack that only start the program or the thread, and
 * gives how many are left. */
size_t sites_drop_start_up(const struct path_frame *frames, size_t count);

/* The site of a path, whose frames are given innermost first, below `base`. `role` is that of the
 * first frame. 0 if there are too many sites already, or the journal takes no more. */
uint32_t sites_define(uint32_t base, const struct path_frame *frames, size_t count,
                      enum site_role role);

/* Hands the new sites to the journal, which holds them for a while. False if it does not take them.
 */
bool sites_save(void);

#endif
