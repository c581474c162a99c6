/* Arithmetic on named values: + - * / and parentheses. Names may hold a minus, so an operator
 * stands between spaces. */
#ifndef ANALYZER_METRICS_EXPRESSION_H
#define ANALYZER_METRICS_EXPRESSION_H

#include "common/error.h"

#include <math.h>

/* NAN for a name that has no value, which then makes the result NAN. */
typedef double name_resolver(void *context, const char *name);

bool expression_evaluate(const char *text, name_resolver *resolve, void *context, double *result,
                         struct error *error);

#endif
