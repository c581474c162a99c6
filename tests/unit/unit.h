/* What the unit tests share. */
#ifndef TESTS_UNIT_UNIT_H
#define TESTS_UNIT_UNIT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_near(value, expected, tolerance)                                                    \
    do {                                                                                           \
        double got_ = (double)(value), wanted_ = (double)(expected);                               \
        if (!(fabs(got_ - wanted_) <= (tolerance)))                                                \
            fail_msg("%s is %.12g, not %.12g", #value, got_, wanted_);                             \
    } while (0)

#define assert_close(value, expected) assert_near(value, expected, 1e-12 * fabs((double)(expected)))
#define assert_us(seconds, microseconds) assert_near(1e6 * (seconds), microseconds, 1e-6)

/* For a call that sets a struct error named `error`. */
#define assert_done(call)                                                                          \
    do {                                                                                           \
        struct error error = {""};                                                                 \
        if (!(call))                                                                               \
            fail_msg("%s", error.text);                                                            \
    } while (0)

#endif
