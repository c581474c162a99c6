#include "analyzer/report/json_text.h"

#include "common/allocate.h"
#include "common/utf8.h"

static void *allocate_bytes(size_t size)
{
    return allocated(malloc(size));
}

json_t *json_begin(void)
{
    json_set_alloc_funcs(allocate_bytes, free);
    return json_object();
}

json_t *json_text(const char *text)
{
    char *clean = utf8_clean(text);
    json_t *string = json_string(clean);
    free(clean);
    return string;
}

void json_merge(json_t *object, json_t *more)
{
    json_object_update(object, more);
    json_decref(more);
}

char *json_end(json_t *value)
{
    char *text = allocated(json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(6)));
    json_decref(value);
    return text;
}
