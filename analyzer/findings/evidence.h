/* One replay that takes out the disturbances, and counts what each kind of finding would cite. */
#ifndef ANALYZER_FINDINGS_EVIDENCE_H
#define ANALYZER_FINDINGS_EVIDENCE_H

#include "analyzer/findings/scenario.h"

enum symptom {
    SYMPTOM_NOISE, /* by the places around the burst */
    SYMPTOM_WAITS, /* by place, and whether it is in a collective; the others by place */
    SYMPTOM_LATE_EXITS,
    SYMPTOM_SMALL,
    SYMPTOM_LARGE,
    SYMPTOM_COLLECTIVES,
    SYMPTOM_IO,
    SYMPTOMS
};

struct routine_tally {
    double count, bytes, own_ns;
    place_id place; /* where most of that time is */
};

struct evidence {
    struct remedy baseline;
    struct prediction calm; /* under that remedy */
    struct time_by_key accounts[SYMPTOMS];
    double total_ns[SYMPTOMS];
    struct {
        double count, bytes, time_ns;
    } sends[2];                              /* large, small */
    ARRAY(struct routine_tally) collectives; /* by routine */
    double calls;
};

/* Also fills the patient's work. evidence_free is due in any case, and frees that too. */
bool evidence_gather(struct patient *patient, unsigned baseline_cures, struct evidence *evidence,
                     struct error *error);
void evidence_free(struct evidence *evidence, struct patient *patient);

#endif
