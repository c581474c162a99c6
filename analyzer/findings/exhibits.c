#include "analyzer/findings/exhibits.h"

#include "common/text.h"

#include <stdarg.h>
#include <stdio.h>

const char *exhibit_value(struct finding *finding, struct quantity_text value, const char *label,
                          ...)
{
    struct exhibit *exhibit = &finding->exhibit;
    exhibit->value_count += exhibit->value_count < COUNT_OF(exhibit->values);
    struct exhibit_value *line = &exhibit->values[exhibit->value_count - 1];
    va_list arguments;
    va_start(arguments, label);
    vsnprintf(line->label, sizeof line->label, label, arguments);
    va_end(arguments);
    TEXT_PRINT(line->text, "%s", value.text);
    return line->text;
}

struct quantity_text exhibit_number(double number, int decimals, const char *suffix)
{
    struct quantity_text text;
    TEXT_PRINT(text.text, "%.*f%s", decimals, number, suffix);
    return text;
}

void exhibit_ranks(const struct diagnosis *diagnosis, struct finding *finding, const char *label,
                   enum unit unit, const double *values, size_t stride)
{
    struct findings *findings = diagnosis->run->findings;
    finding->exhibit.by_rank_label = label;
    finding->exhibit.by_rank_unit = unit;
    finding->exhibit.first_by_rank = findings->by_rank.count;
    for (size_t rank = 0; rank < diagnosis->context->trace->ranks.count; rank++)
        ARRAY_PUSH(&findings->by_rank,
                   (float)(values[rank * stride] / (unit == UNIT_SECONDS ? 1e9 : 1)));
}
