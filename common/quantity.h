/* Quantities with units, as users type and read them. Nothing here depends on the locale, which
 * matters inside an application that has set one. */
#ifndef COMMON_QUANTITY_H
#define COMMON_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

/* "2us", "1.5s", "3min", "1h", or Slurm's "1:30:00" and "2-12"; a bare number is seconds. */
bool quantity_parse_time(const char *text, int64_t *time_ns);

/* "32KiB", "1.5GB", "64M" (binary); a bare number is bytes. */
bool quantity_parse_size(const char *text, uint64_t *size_bytes);

bool quantity_parse_count(const char *text, uint64_t *count);

/* Whether it is a number without a unit. */
bool quantity_is_bare(const char *text);

/* Returned by value, so that several can stand in one printf. */
struct quantity_text {
    char text[32];
};

struct quantity_text quantity_time(double seconds);
struct quantity_text quantity_size(double bytes);

static inline double seconds_of(int64_t time_ns)
{
    return (double)time_ns / 1e9;
}

/* "12.5GB/s", or in bits "100Gbit/s", "100Gb/s" and "100Gbps"; a bare number is bytes a second. */
bool quantity_parse_rate(const char *text, double *bytes_per_s);

#endif
