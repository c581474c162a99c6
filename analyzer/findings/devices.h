/* What the findings about devices share. */
#ifndef ANALYZER_FINDINGS_DEVICES_H
#define ANALYZER_FINDINGS_DEVICES_H

#include "analyzer/findings/candidates.h"

/* What the table loses to orchestration and to communication, but with the waiting in collectives
 * counted as idle time. Zeros without devices. */
struct device_losses {
    double idle_ns, copies_ns;
};

struct device_losses device_losses_of(const struct diagnosis *diagnosis);

/* The `conclude` of a fix that the replay cannot follow: it saves most_saving_s. */
bool take_bound(const struct diagnosis *diagnosis, struct candidate *candidate);

/* Adds a candidate with those changes. Where the replay cannot follow them, it takes its bound. */
struct candidate *device_candidate(struct diagnosis *diagnosis, unsigned change);

/* Names the function that launches at that site, and gives words that say so. */
struct place_text blame_launcher(const struct diagnosis *diagnosis, struct finding *finding,
                                 uint32_t site);

/* Gives each rank that uses a device the value of the one that has most. The caller frees it. */
double *device_values_by_rank(const struct trace *trace, const double *of_devices);

/* uneven_devices.c. Words a finding about the waiting that is left once the totals are even, if
 * most of its saving is due to kernels whose slowest device changes. False, with the finding
 * untouched, if not. */
bool describe_uneven_launches(const struct diagnosis *diagnosis, struct finding *finding);

/* "The device has", or "The devices have". */
const char *the_devices(const struct diagnosis *diagnosis);

#endif
