/* What the sections share that hand data to the report's scripts (analyzer/report/browser). */
#ifndef ANALYZER_REPORT_SECTIONS_WIDGETS_H
#define ANALYZER_REPORT_SECTIONS_WIDGETS_H

#include "analyzer/report/json_text.h"
#include "analyzer/report/page.h"

/* Long lists of whole numbers are packed into a string. Each character is a digit of base 64, and
 * holds five bits of a number, the lowest first. Its sixth bit says that more follow. */
static inline void pack(byte_array *text, uint64_t number)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (; number >= 32; number >>= 5)
        ARRAY_PUSH(text, (uint8_t)digits[32 + number % 32]);
    ARRAY_PUSH(text, (uint8_t)digits[number]);
}

/* The lowest bit is the sign. */
static inline void pack_signed(byte_array *text, int64_t number)
{
    pack(text, number < 0 ? 2 * -(uint64_t)number - 1 : 2 * (uint64_t)number);
}

/* Frees the text. */
static inline void json_set_packed(json_t *object, const char *key, byte_array *text)
{
    json_object_set_new(object, key,
                        json_stringn_nocheck(text->count ? (char *)text->items : "", text->count));
    ARRAY_FREE(text);
}

/* Frees the data. */
static inline void page_widget(struct page *page, const char *class, json_t *data,
                               const char *caption)
{
    const char *text = page_keep(page, json_end(data));
    page_add(page, BLOCK_WIDGET, class, caption)->picture.data = text;
}

#endif
