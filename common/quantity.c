#include "common/quantity.h"

#include "common/array.h"
#include "common/text.h"

#include <string.h>
#include <strings.h>

struct unit {
    const char *name;
    double scale;
};

#define KIB 1024.0

static const struct unit time_units[] = {
    {"ns", 1},  {"us", 1e3}, {"\xc2\xb5s", 1e3}, {"ms", 1e6},
    {"s", 1e9}, {"", 1e9},   {"min", 60e9},      {"h", 3600e9},
};

static const struct unit size_units[] = {
    {"", 1},
    {"B", 1},
    {"kB", 1e3},
    {"MB", 1e6},
    {"GB", 1e9},
    {"TB", 1e12},
    {"K", KIB},
    {"M", KIB *KIB},
    {"G", KIB *KIB *KIB},
    {"T", KIB *KIB *KIB *KIB},
    {"KiB", KIB},
    {"MiB", KIB *KIB},
    {"GiB", KIB *KIB *KIB},
    {"TiB", KIB *KIB *KIB *KIB},
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Reads an exponent such as "e-3", if one is there, as a factor. */
static const char *read_exponent(const char *text, double *factor)
{
    *factor = 1;
    if (*text != 'e' && *text != 'E')
        return text;
    const char *digits = text + 1 + (text[1] == '-' || text[1] == '+');
    if (!is_digit(*digits))
        return text;
    int exponent = *digits++ - '0';
    if (is_digit(*digits))
        exponent = 10 * exponent + (*digits++ - '0');
    while (exponent-- > 0)
        *factor *= text[1] == '-' ? 0.1 : 10;
    return digits;
}

static bool parse(const char *text, const struct unit *units, size_t unit_count, uint64_t *result)
{
    double value = 0, divisor = 1, factor;
    bool fraction = false, digits = false;
    for (; is_digit(*text) || (*text == '.' && !fraction); text++) {
        if (*text == '.') {
            fraction = true;
            continue;
        }
        value = 10 * value + (*text - '0');
        divisor *= fraction ? 10 : 1;
        digits = true;
    }
    text = read_exponent(text, &factor);
    text += *text == ' ';
    for (size_t i = 0; digits && i < unit_count; i++) {
        double scaled = value * factor * units[i].scale / divisor + 0.5;
        if (strcasecmp(text, units[i].name) == 0 && scaled < 1e18) {
            *result = (uint64_t)scaled;
            return true;
        }
    }
    return false;
}

/* Slurm's forms: M:S, H:M:S, D-H, D-H:M and D-H:M:S. */
static bool parse_clock_time(const char *text, uint64_t *time_ns)
{
    enum { DAYS, HOURS, MINUTES, SECONDS, FIELDS, MOST_DIGITS = 6 };
    static const uint64_t field_s[FIELDS] = {86400, 3600, 60, 1};
    const char *colon = strchr(text, ':');
    size_t first = strchr(text, '-') ? DAYS : colon != strrchr(text, ':') ? HOURS : MINUTES;
    uint64_t total_s = 0;
    for (size_t field = first; field < FIELDS; field++) {
        size_t digits = strspn(text, "0123456789");
        uint64_t value = strtoull(text, NULL, 10);
        if (!digits || digits > MOST_DIGITS ||
            (field > first && value * field_s[field] >= field_s[field - 1]))
            return false;
        total_s += value * field_s[field];
        *time_ns = total_s * 1000000000;
        if (!text[digits])
            return field > first && total_s < 1000000000;
        if (text[digits] != (field == DAYS ? '-' : ':'))
            return false;
        text += digits + 1;
    }
    return false;
}

bool quantity_parse_time(const char *text, int64_t *time_ns)
{
    uint64_t value;
    if (!parse(text, time_units, COUNT_OF(time_units), &value) && !parse_clock_time(text, &value))
        return false;
    *time_ns = (int64_t)value;
    return true;
}

bool quantity_parse_size(const char *text, uint64_t *size_bytes)
{
    return parse(text, size_units, COUNT_OF(size_units), size_bytes);
}

bool quantity_parse_count(const char *text, uint64_t *count)
{
    for (const char *c = text; *c; c++)
        if (!is_digit(*c))
            return false;
    return parse(text, size_units, 1, count);
}

bool quantity_is_bare(const char *text)
{
    return parse(text, size_units, 1, &(uint64_t){0});
}

static struct quantity_text three_digits(double value, const char *unit, bool whole)
{
    struct quantity_text result;
    int decimals = whole || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    TEXT_PRINT(result.text, "%.*f %s", decimals, value, unit);
    return result;
}

struct quantity_text quantity_time(double seconds)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    size_t unit = 0;
    for (; seconds != 0 && seconds < 0.9995 && unit + 1 < COUNT_OF(units); unit++)
        seconds *= 1000;
    return three_digits(seconds, units[unit], seconds == 0 || unit == 3);
}

struct quantity_text quantity_size(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes >= KIB && unit + 1 < COUNT_OF(units); unit++)
        bytes /= KIB;
    return three_digits(bytes, units[unit], unit == 0);
}

bool quantity_parse_rate(const char *text, double *bytes_per_s)
{
    char amount[64];
    size_t length = strlen(text);
    length -= text_ends(text, "/s") || text_ends(text, "bps") ? 2 : 0;
    if (!length || !TEXT_PRINT(amount, "%.*s", (int)length, text))
        return false;
    /* Shorten "Gbit" to "Gb", parse that as a size in bytes, and divide by 8. */
    length -= text_ends(amount, "bits") ? 3 : text_ends(amount, "bit") ? 2 : 0;
    bool bits = amount[length] || amount[length - 1] == 'b';
    amount[length] = '\0';
    uint64_t value = 0;
    if (!quantity_parse_size(amount, &value))
        return false;
    *bytes_per_s = (double)value / (bits ? 8 : 1);
    return value > 0;
}
