#include "analyzer/report/value.h"

#include "common/array.h"
#include "common/text.h"

#include <math.h>
#include <string.h>

static struct quantity_text with_prefix(double value, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    struct quantity_text result;
    size_t prefix = 0;
    for (; fabs(value) >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++)
        value /= 1000;
    if (prefix || *unit)
        TEXT_PRINT(result.text, "%.*f %s%s",
                   value >= 99.95   ? 0
                   : value >= 9.995 ? 1
                                    : 2,
                   value, prefixes[prefix], unit);
    else
        TEXT_PRINT(result.text, "%.3g", value);
    return result;
}

static struct quantity_text magnitude_text(double value, enum unit unit)
{
    struct quantity_text cell;
    switch (unit) {
    case UNIT_SECONDS:
        return quantity_time(value);
    case UNIT_BYTES:
        return quantity_size(value);
    case UNIT_AMOUNT:
        return with_prefix(value, "");
    case UNIT_JOULES:
        return with_prefix(value, "J");
    case UNIT_WATTS:
        return with_prefix(value, "W");
    case UNIT_EFFICIENCY:
    case UNIT_SHARE:
        TEXT_PRINT(cell.text, "%.1f%%", 100 * value);
        return cell;
    case UNIT_FLAG:
        TEXT_PRINT(cell.text, "%s", value != 0 ? "yes" : "no");
        return cell;
    default:
        TEXT_PRINT(cell.text, unit == UNIT_COUNT ? "%.0f" : "%.2f", value);
        return cell;
    }
}

struct quantity_text value_text(double value, enum unit unit)
{
    struct quantity_text cell = {"n/a"};
    if (isfinite(value)) {
        struct quantity_text magnitude = magnitude_text(fabs(value), unit);
        TEXT_PRINT(cell.text, "%s%s", value < 0 && strpbrk(magnitude.text, "123456789") ? "-" : "",
                   magnitude.text);
    }
    return cell;
}

struct quantity_text value_brief(double value, enum unit unit)
{
    struct quantity_text full = value_text(value, unit == UNIT_RATIO ? UNIT_AMOUNT : unit), brief;
    size_t end = strspn(full.text, "-0123456789."), length = end;
    while (memchr(full.text, '.', length) && strchr("0.", full.text[length - 1]))
        length--;
    TEXT_PRINT(brief.text, "%.*s%s", (int)length, full.text, full.text + end);
    return brief;
}

struct quantity_text percent_text(double share)
{
    struct quantity_text text;
    TEXT_PRINT(text.text, "%.*f%%", share < 0.0995 || (share >= 0.995 && share < 0.9995),
               100 * share);
    return text;
}

unsigned efficiency_colour(double efficiency)
{
    /* Red turns darker as green turns bluer, so that the scale survives red-green blindness. */
    static const struct {
        double at;
        unsigned colour;
    } stops[] = {
        {0.4, 0xE4604E}, {0.7999, 0xF7A582}, {0.8, 0xFDEB8F}, {0.9, 0xCBE79C}, {1.0, 0x74C9A0}};
    if (isnan(efficiency))
        return 0xEDEDED;
    size_t upper = 1;
    while (upper + 1 < COUNT_OF(stops) && efficiency > stops[upper].at)
        upper++;
    double share =
        CLAMP((efficiency - stops[upper - 1].at) / (stops[upper].at - stops[upper - 1].at), 0, 1);
    return colour_between(stops[upper - 1].colour, stops[upper].colour, share);
}

unsigned amount_colour(double share)
{
    /* Points of viridis, by van der Walt and Smith. */
    static const unsigned stops[] = {0xFDE725, 0x5EC962, 0x21918C, 0x3B528B, 0x440154};
    size_t steps = COUNT_OF(stops) - 1;
    double place = CLAMP(share, 0, 1) * (double)steps;
    size_t lower = MINIMUM((size_t)place, steps - 1);
    return colour_between(stops[lower], stops[lower + 1], place - (double)lower);
}

unsigned colour_between(unsigned from, unsigned to, double share)
{
    unsigned colour = 0;
    for (unsigned shift = 0; shift < 24; shift += 8) {
        double low = from >> shift & 0xFF, high = to >> shift & 0xFF;
        colour |= (unsigned)lround(low + share * (high - low)) << shift;
    }
    return colour;
}
