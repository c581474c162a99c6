/* What the event callbacks of the OTF2 reader share. Those in decoder.c turn regions into steps,
 * and those in decoder_ops.c turn the records of messages and collectives into ops. */
#ifndef FORMATS_OTF2_DECODER_INTERNAL_H
#define FORMATS_OTF2_DECODER_INTERNAL_H

#include "formats/otf2/decoder.h"
#include "formats/otf2/extensions.h"

#include <inttypes.h>

#define ON(record, function) OTF2_EvtReaderCallbacks_Set##record##Callback(callbacks, function)

/* The parameters that every event callback of libotf2 begins with. */
#define EVENT                                                                                      \
    OTF2_LocationRef location UNUSED, OTF2_TimeStamp ticks, uint64_t position UNUSED,              \
        void *context, OTF2_AttributeList *attributes UNUSED

/* The global id for one that an event of `decoder` has. Every id must pass through here, once. */
#define GLOBAL(type, id) global_id(&decoder->local, OTF2_MAPPING_##type, id)

/* What a callback returns. Reading stops after a failure, or once the events are found damaged. */
static inline OTF2_CallbackCode outcome(struct decoder *decoder, bool succeeded)
{
    decoder->failed |= !succeeded;
    return succeeded && !decoder->load->cut ? OTF2_CALLBACK_SUCCESS : OTF2_CALLBACK_INTERRUPT;
}

/* Moves the thread's clock to the event. */
static inline int64_t advance(struct decoder *decoder, OTF2_TimeStamp ticks)
{
    struct thread_load *load = decoder->load;
    int64_t now_ns = definitions_time_ns(decoder->definitions, ticks);
    if (!load->begun)
        thread_load_begin(load, now_ns);
    if (now_ns < load->end_ns) {
        THREAD_DAMAGE(load, "%s is damaged: its timestamps go back", decoder->path);
        load->cut = true;
        return load->end_ns;
    }
    return load->end_ns = now_ns;
}

/* Notes the damage of an event that is left out. Always true, because reading goes on. */
static inline bool skip_undefined(struct decoder *decoder, const char *what, uint32_t id)
{
    THREAD_DAMAGE(decoder->load,
                  "%s uses %s %" PRIu32 ", which is not defined; such events are left out",
                  decoder->path, what, id);
    return true;
}

static inline bool add_step(struct decoder *decoder, struct step step)
{
    return builder_step(&decoder->load->builder, &step, decoder->load->error);
}

static inline bool add_op(struct decoder *decoder, const struct op *op, uint64_t request)
{
    struct thread_load *load = decoder->load;
    if (!builder_op(&load->builder, op, request, load->end_ns, load->error))
        return false;
    if (decoder->call_depth || decoder->off_since_ns != NO_TIME)
        return true;
    THREAD_DAMAGE(load, "%s has MPI events outside any MPI call, whose time passes as computation",
                  decoder->path);
    return add_step(
        decoder,
        (struct step){.enter_ns = load->end_ns, .leave_ns = load->end_ns, .kind = STEP_CALL});
}

/* The attributes of one event that are poptrace's extensions. `present` has a bit for each. */
struct extension_values {
    unsigned present;
    OTF2_AttributeValue values[ATTRIBUTE_COUNT];
};

__attribute__((always_inline)) static inline void
read_extensions(const struct decoder *decoder, OTF2_AttributeList *attributes,
                struct extension_values *extensions)
{
    extensions->present = 0;
    for (uint32_t left =
             decoder->has_extensions ? OTF2_AttributeList_GetNumberOfElements(attributes) : 0;
         left > 0; left--) {
        OTF2_AttributeRef id;
        OTF2_Type type;
        OTF2_AttributeValue value;
        OTF2_AttributeList_PopAttribute(attributes, &id, &type, &value);
        uint32_t which = id_table_get(&decoder->definitions->attributes, GLOBAL(ATTRIBUTE, id));
        if (which != NO_ID && type == extension_attributes[which].type) {
            extensions->present |= 1U << which;
            extensions->values[which] = value;
        }
    }
}

static inline bool has(const struct extension_values *extensions, enum extension_attribute which)
{
    return extensions->present >> which & 1;
}

/* Adds the op that an event carries in its attributes, if there is one. */
bool add_carried_op(struct decoder *decoder, OTF2_AttributeList *attributes);
void decoder_ops_register(OTF2_EvtReaderCallbacks *callbacks);

#endif
