/* Jansson, as the report uses it. */
#ifndef ANALYZER_REPORT_JSON_TEXT_H
#define ANALYZER_REPORT_JSON_TEXT_H

#include <jansson.h>

/* An empty object. After this, no call of Jansson fails for lack of memory. */
json_t *json_begin(void);

/* A string, with '?' for control codes and invalid bytes. */
json_t *json_text(const char *text);

/* Adds the keys of `more` to the object, and frees it. */
void json_merge(json_t *object, json_t *more);

/* Frees the value, and gives it as compact text, which the caller frees. */
char *json_end(json_t *value);

#endif
