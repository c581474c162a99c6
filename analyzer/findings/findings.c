#include "analyzer/findings/findings.h"

bool findings_offer(struct run *run, const struct finding *finding)
{
    return (!finding->always_shown &&
            !(finding->saving_s >= NOTABLE_SHARE * run->values[METRIC_REPLAYED])) ||
           ARRAY_PUSH(run->findings, *finding);
}

static int by_saving(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return a->saving_s != b->saving_s ? COMPARE(b->saving_s, a->saving_s)
                                      : strcmp(a->message, b->message);
}

void findings_rank(struct findings *findings, size_t most)
{
    ARRAY_SORT(findings, by_saving);
    for (size_t i = most; most && i < findings->count; i++)
        if (findings->items[i].always_shown)
            findings->items[most - 1] = findings->items[i];
    findings->count = MINIMUM(findings->count, most);
}

void findings_free(struct findings *findings)
{
    ARRAY_FREE(&findings->collectives);
    ARRAY_FREE(findings);
}
