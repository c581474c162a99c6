/* Variable-length integers, as blocks and journals hold them. A number below 2^56 takes 1 to 8
 * bytes, and the trailing zero bits of the first byte say how many more follow. To avoid branches,
 * both functions access 8 bytes whatever the length, so a buffer needs NUMBER_BYTES after its last
 * number. */
#ifndef FORMATS_MODEL_NUMBER_H
#define FORMATS_MODEL_NUMBER_H

#include "common/array.h"

#include <string.h>

#define NUMBER_BYTES 8U

static inline uint8_t *number_put(uint8_t *at, uint64_t value)
{
    value = MINIMUM(value, (UINT64_C(1) << 56) - 1);
    /* Up to 55, this divides by 7, in fewer instructions than the compiler would. */
    unsigned more = (unsigned)(63 - __builtin_clzll(value | 1)) * 37 >> 8;
    uint64_t coded = (value << 1 | 1) << more;
    memcpy(at, &coded, sizeof coded);
    return at + more + 1;
}

/* The same bytes, quicker where the length at one place in the code seldom changes. */
__attribute__((always_inline)) static inline uint8_t *number_put_steady(uint8_t *at, uint64_t value)
{
    if (value < 1 << 7) {
        *at = (uint8_t)(value << 1 | 1);
        return at + 1;
    }
    if (value < 1 << 14) {
        memcpy(at, &(uint16_t){(uint16_t)(value << 2 | 2)}, 2);
        return at + 2;
    }
    if (value < 1 << 21) {
        memcpy(at, &(uint32_t){(uint32_t)(value << 3 | 4)}, 4);
        return at + 3;
    }
    return number_put(at, value);
}

static inline uint64_t number_get(const uint8_t **at)
{
    static const uint64_t masks[NUMBER_BYTES] = {
        UINT64_MAX >> 56, UINT64_MAX >> 48, UINT64_MAX >> 40, UINT64_MAX >> 32,
        UINT64_MAX >> 24, UINT64_MAX >> 16, UINT64_MAX >> 8,  UINT64_MAX};
    uint64_t coded;
    memcpy(&coded, *at, sizeof coded);
    size_t more = (size_t)__builtin_ctzll(coded | 0x80);
    *at += more + 1;
    return (coded & masks[more]) >> 1 >> more;
}

/* Writes three numbers below this limit in two bytes each, which is quicker than the shortest form.
 */
#define NUMBER_SHORT_LIMIT (1U << 14)

static inline uint8_t *number_put_three_short(uint8_t *at, uint64_t a, uint64_t b, uint64_t c)
{
    uint64_t coded = (a | b << 16 | c << 32) << 2 | UINT64_C(0x000200020002);
    memcpy(at, &coded, sizeof coded);
    return at + 6;
}

/* Maps 0, -1, 1, -2, ... to 0, 1, 2, 3, ..., so that a small negative number is short too. */
static inline uint64_t number_of_signed(int64_t value)
{
    return (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
}

static inline int64_t number_to_signed(uint64_t number)
{
    return (int64_t)(number >> 1 ^ (number & 1 ? UINT64_MAX : 0));
}

#endif
