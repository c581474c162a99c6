/* Gives a finding the values that prove it in a report. */
#ifndef ANALYZER_FINDINGS_EXHIBITS_H
#define ANALYZER_FINDINGS_EXHIBITS_H

#include "analyzer/findings/candidates.h"
#include "common/quantity.h"

/* Each adds a line, and gives its value in words for the message, so that the two agree. */
const char *exhibit_value(struct finding *finding, struct quantity_text value, const char *label,
                          ...) PRINTF_LIKE(3, 4);
#define EXHIBIT_TIME(finding, time_ns, ...)                                                        \
    exhibit_value(finding, quantity_time((double)(time_ns) / 1e9), __VA_ARGS__)
#define EXHIBIT_SIZE(finding, bytes, ...) exhibit_value(finding, quantity_size(bytes), __VA_ARGS__)
#define EXHIBIT_NUMBER(finding, number, decimals, ...)                                             \
    exhibit_value(finding, exhibit_number(number, decimals, ""), __VA_ARGS__)
#define EXHIBIT_SHARE(finding, share, decimals, ...)                                               \
    exhibit_value(finding, exhibit_number(100 * (share), decimals, "%"), __VA_ARGS__)

struct quantity_text exhibit_number(double number, int decimals, const char *suffix);

/* The value of rank R is values[R * stride]. Times are in nanoseconds. */
void exhibit_ranks(const struct diagnosis *diagnosis, struct finding *finding, const char *label,
                   enum unit unit, const double *values, size_t stride);

#endif
