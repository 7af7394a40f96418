/* Results in the Test Anything Protocol, and seeded random numbers, for the C tests. */
#ifndef TESTS_TAP_H
#define TESTS_TAP_H

#include "base/diagnostics.h"

#include <stddef.h>
#include <stdint.h>

/* Fails the current case with a message unless `condition` holds, and is that condition. */
#define EXPECT(condition, ...) ((condition) || (tap_fail(__FILE__, __LINE__, __VA_ARGS__), false))

/* Runs a function as a case of its name. */
#define RUN(test) (test(), tap_end_case("%s", #test))

PRINTF_LIKE(3) void tap_fail(const char *file, int line, const char *format, ...);

/* Reports all that was expected since the last case as one case. */
PRINTF_LIKE(1) void tap_end_case(const char *name_format, ...);
PRINTF_LIKE(2) void tap_skip_case(const char *reason, const char *name_format, ...);

/* Returns main's exit status. */
int tap_finish(void);

/* GPUFILTER_TEST_ROUNDS, if that is set. */
int test_rounds(int usual);

/* One sequence for the program, the same on every run unless GPUFILTER_TEST_SEED is set. */
int random_between(int lowest, int highest);
void random_bytes(void *bytes, size_t size);

#endif
