#include "formats/otf2/raw_definitions.h"

static OTF2_CallbackCode define(struct raw_definitions *raw, enum definition_kind kind,
                                struct raw_definition definition)
{
    ARRAY_PUSH(&raw->of[kind], definition);
    map_put(&raw->index, kind, definition.id, raw->of[kind].count);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_clock(void *context, uint64_t resolution, uint64_t offset,
                                  uint64_t length UNUSED, uint64_t date)
{
    struct raw_definitions *raw = context;
    raw->ticks_per_second = resolution;
    raw->origin_ticks = offset;
    raw->date_ns = date <= INT64_MAX ? (int64_t)date : 0;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_string(void *context, OTF2_StringRef id, const char *text)
{
    struct raw_definitions *raw = context;
    uint32_t index = names_add(&raw->strings, text);
    return define(raw, DEFINES_STRING, (struct raw_definition){.id = id, .value = index});
}

static OTF2_CallbackCode on_attribute(void *context, OTF2_AttributeRef id, OTF2_StringRef name,
                                      OTF2_StringRef description UNUSED, OTF2_Type type)
{
    return define(context, DEFINES_ATTRIBUTE,
                  (struct raw_definition){.id = id, .name = name, .type = type});
}

static OTF2_CallbackCode on_tree_node(void *context, OTF2_SystemTreeNodeRef id, OTF2_StringRef name,
                                      OTF2_StringRef class_name UNUSED,
                                      OTF2_SystemTreeNodeRef parent UNUSED)
{
    return define(context, DEFINES_TREE_NODE, (struct raw_definition){.id = id, .name = name});
}

static struct raw_definition property(uint32_t id, OTF2_StringRef name, OTF2_Type type,
                                      OTF2_AttributeValue value)
{
    return (struct raw_definition){.id = id,
                                   .name = name,
                                   .type = type,
                                   .value =
                                       type == OTF2_TYPE_STRING ? value.stringRef : value.uint64};
}

static OTF2_CallbackCode on_tree_property(void *context, OTF2_SystemTreeNodeRef id,
                                          OTF2_StringRef name, OTF2_Type type,
                                          OTF2_AttributeValue value)
{
    return define(context, DEFINES_TREE_PROPERTY, property(id, name, type, value));
}

static OTF2_CallbackCode on_rank_property(void *context, OTF2_LocationGroupRef id,
                                          OTF2_StringRef name, OTF2_Type type,
                                          OTF2_AttributeValue value)
{
    return define(context, DEFINES_RANK_PROPERTY, property(id, name, type, value));
}

static OTF2_CallbackCode on_process(void *context, OTF2_LocationGroupRef id, OTF2_StringRef name,
                                    OTF2_LocationGroupType type, OTF2_SystemTreeNodeRef node,
                                    OTF2_LocationGroupRef creator)
{
    return define(context, DEFINES_PROCESS,
                  (struct raw_definition){
                      .id = id, .name = name, .type = type, .value = node, .other = creator});
}

static OTF2_CallbackCode on_location(void *context, OTF2_LocationRef id, OTF2_StringRef name,
                                     OTF2_LocationType type, uint64_t events,
                                     OTF2_LocationGroupRef process)
{
    return define(context, DEFINES_LOCATION,
                  (struct raw_definition){
                      .id = id, .name = name, .type = type, .value = process, .other = events});
}

static OTF2_CallbackCode on_region(void *context, OTF2_RegionRef id, OTF2_StringRef name,
                                   OTF2_StringRef canonical UNUSED,
                                   OTF2_StringRef description UNUSED, OTF2_RegionRole role,
                                   OTF2_Paradigm paradigm, OTF2_RegionFlag flags UNUSED,
                                   OTF2_StringRef file, uint32_t first_line,
                                   uint32_t last_line UNUSED)
{
    return define(context, DEFINES_REGION,
                  (struct raw_definition){.id = id,
                                          .name = name,
                                          .type = paradigm,
                                          .value = role,
                                          .other = (uint64_t)file << 32 | first_line});
}

static OTF2_CallbackCode on_source_line(void *context, OTF2_SourceCodeLocationRef id,
                                        OTF2_StringRef file, uint32_t line)
{
    return define(context, DEFINES_SOURCE_LINE,
                  (struct raw_definition){.id = id, .name = file, .value = line});
}

static OTF2_CallbackCode on_context(void *context, OTF2_CallingContextRef id, OTF2_RegionRef region,
                                    OTF2_SourceCodeLocationRef line, OTF2_CallingContextRef parent)
{
    return define(
        context, DEFINES_CONTEXT,
        (struct raw_definition){.id = id, .name = region, .value = line, .other = parent});
}

static OTF2_CallbackCode on_group(void *context, OTF2_GroupRef id, OTF2_StringRef name UNUSED,
                                  OTF2_GroupType type, OTF2_Paradigm paradigm, OTF2_GroupFlag flags,
                                  uint32_t count, const uint64_t *members)
{
    struct raw_definitions *raw = context;
    if (paradigm != OTF2_PARADIGM_MPI)
        return OTF2_CALLBACK_SUCCESS;
    struct raw_definition group = {.id = id,
                                   .type = type,
                                   .value = flags,
                                   .first_member = raw->members.count,
                                   .member_count = count};
    for (uint32_t i = 0; i < count; i++)
        ARRAY_PUSH(&raw->members, members[i]);
    return define(raw, type == OTF2_GROUP_TYPE_COMM_LOCATIONS ? DEFINES_RANK_ORDER : DEFINES_GROUP,
                  group);
}

static OTF2_CallbackCode on_comm(void *context, OTF2_CommRef id, OTF2_StringRef name UNUSED,
                                 OTF2_GroupRef group, OTF2_CommRef parent,
                                 OTF2_CommFlag flags UNUSED)
{
    return define(context, DEFINES_COMM,
                  (struct raw_definition){
                      .id = id, .value = group, .other = OTF2_UNDEFINED_GROUP, .name = parent});
}

static OTF2_CallbackCode on_intercomm(void *context, OTF2_CommRef id, OTF2_StringRef name UNUSED,
                                      OTF2_GroupRef first, OTF2_GroupRef second,
                                      OTF2_CommRef parent, OTF2_CommFlag flags UNUSED)
{
    return define(
        context, DEFINES_COMM,
        (struct raw_definition){.id = id, .value = first, .other = second, .name = parent});
}

static OTF2_CallbackCode on_window(void *context, OTF2_RmaWinRef id, OTF2_StringRef name UNUSED,
                                   OTF2_CommRef comm, OTF2_RmaWinFlag flags UNUSED)
{
    return define(context, DEFINES_WINDOW, (struct raw_definition){.id = id, .value = comm});
}

static OTF2_CallbackCode on_file(void *context, OTF2_IoFileRef id, OTF2_StringRef name,
                                 OTF2_SystemTreeNodeRef scope UNUSED)
{
    return define(context, DEFINES_FILE, (struct raw_definition){.id = id, .name = name});
}

static OTF2_CallbackCode on_handle(void *context, OTF2_IoHandleRef id, OTF2_StringRef name,
                                   OTF2_IoFileRef file, OTF2_IoParadigmRef paradigm UNUSED,
                                   OTF2_IoHandleFlag flags UNUSED, OTF2_CommRef comm,
                                   OTF2_IoHandleRef parent UNUSED)
{
    return define(context, DEFINES_HANDLE,
                  (struct raw_definition){.id = id, .name = name, .value = comm, .other = file});
}

static OTF2_CallbackCode on_counter(void *context, OTF2_MetricMemberRef id, OTF2_StringRef name,
                                    OTF2_StringRef description UNUSED, OTF2_MetricType source,
                                    OTF2_MetricMode mode, OTF2_Type value_type UNUSED,
                                    OTF2_Base base, int64_t exponent, OTF2_StringRef unit UNUSED)
{
    return define(context, DEFINES_COUNTER,
                  (struct raw_definition){.id = id,
                                          .name = name,
                                          .type = mode,
                                          .value = source,
                                          .other = (uint64_t)base << 32 | (uint32_t)exponent});
}

static OTF2_CallbackCode on_counter_set(void *context, OTF2_MetricRef id, uint8_t count,
                                        const OTF2_MetricMemberRef *members,
                                        OTF2_MetricOccurrence occurrence,
                                        OTF2_RecorderKind recorder)
{
    struct raw_definitions *raw = context;
    if (occurrence == OTF2_METRIC_ASYNCHRONOUS || recorder == OTF2_RECORDER_KIND_GPU)
        return OTF2_CALLBACK_SUCCESS;
    struct raw_definition set = {
        .id = id, .first_member = raw->members.count, .member_count = count};
    for (unsigned i = 0; i < count; i++)
        ARRAY_PUSH(&raw->members, members[i]);
    return define(raw, DEFINES_COUNTER_SET, set);
}

static OTF2_GlobalDefReaderCallbacks *make_callbacks(void)
{
    OTF2_GlobalDefReaderCallbacks *callbacks = allocated(OTF2_GlobalDefReaderCallbacks_New());
#define ON(record, function)                                                                       \
    OTF2_GlobalDefReaderCallbacks_Set##record##Callback(callbacks, function)
    ON(ClockProperties, on_clock);
    ON(String, on_string);
    ON(Attribute, on_attribute);
    ON(SystemTreeNode, on_tree_node);
    ON(SystemTreeNodeProperty, on_tree_property);
    ON(LocationGroup, on_process);
    ON(LocationGroupProperty, on_rank_property);
    ON(Location, on_location);
    ON(Region, on_region);
    ON(SourceCodeLocation, on_source_line);
    ON(CallingContext, on_context);
    ON(Group, on_group);
    ON(Comm, on_comm);
    ON(InterComm, on_intercomm);
    ON(RmaWin, on_window);
    ON(IoRegularFile, on_file);
    ON(IoDirectory, on_file);
    ON(IoHandle, on_handle);
    ON(MetricMember, on_counter);
    ON(MetricClass, on_counter_set);
#undef ON
    return callbacks;
}

bool raw_definitions_read(struct raw_definitions *raw, OTF2_Reader *reader, struct error *error)
{
    OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
    if (!definitions)
        return FAIL(error, "%s", otf2_take_error());
    OTF2_GlobalDefReaderCallbacks *callbacks = make_callbacks();
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks, raw);
    OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
    uint64_t count;
    OTF2_ErrorCode code = OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &count);
    OTF2_Reader_CloseGlobalDefReader(reader, definitions);
    if (code != OTF2_SUCCESS)
        return FAIL(error, "it is damaged (%s)", otf2_take_error());
    return raw->ticks_per_second > 0 || FAIL(error, "it defines no clock");
}

void raw_definitions_free(struct raw_definitions *raw)
{
    for (size_t kind = 0; kind < DEFINES_KIND_COUNT; kind++)
        ARRAY_FREE(&raw->of[kind]);
    ARRAY_FREE(&raw->members);
    names_free(&raw->strings);
    map_free(&raw->index);
}

const struct raw_definition *raw_definitions_find(const struct raw_definitions *raw,
                                                  enum definition_kind kind, uint64_t id)
{
    uint64_t position = map_get(&raw->index, kind, id);
    return position ? &raw->of[kind].items[position - 1] : NULL;
}

const char *raw_definitions_string(const struct raw_definitions *raw, uint64_t id)
{
    const struct raw_definition *string = raw_definitions_find(raw, DEFINES_STRING, id);
    return string ? names_text(&raw->strings, string->value) : "";
}
