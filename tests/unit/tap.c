#include "tap.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_MESSAGES_PER_CASE = 10 };

static int cases, failed_cases, failures_in_case;

void tap_fail(const char *file, int line, const char *format, ...)
{
    if (failures_in_case++ >= MAX_MESSAGES_PER_CASE)
        return;
    va_list arguments;
    va_start(arguments, format);
    printf("# %s:%d: ", file, line);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

__attribute__((format(printf, 2, 0))) static void report(const char *skip_reason,
                                                         const char *name_format, va_list arguments)
{
    printf("%s %d - ", failures_in_case ? "not ok" : "ok", ++cases);
    vprintf(name_format, arguments);
    if (skip_reason && !failures_in_case)
        printf(" # SKIP %s", skip_reason);
    putchar('\n');
    fflush(stdout);
    failed_cases += failures_in_case > 0;
    failures_in_case = 0;
}

void tap_end_case(const char *name_format, ...)
{
    va_list arguments;
    va_start(arguments, name_format);
    report(NULL, name_format, arguments);
    va_end(arguments);
}

void tap_skip_case(const char *reason, const char *name_format, ...)
{
    va_list arguments;
    va_start(arguments, name_format);
    report(reason, name_format, arguments);
    va_end(arguments);
}

int tap_finish(void)
{
    printf("1..%d\n", cases);
    return failed_cases || failures_in_case ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Knuth's MMIX generator, whose high bits are the good ones. */
static uint32_t random_word(void)
{
    static uint64_t state;
    if (!state) {
        const char *seed = getenv("GPUFILTER_TEST_SEED");
        state = seed ? strtoull(seed, NULL, 10) : 1;
    }
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32);
}

int test_rounds(int usual)
{
    const char *asked = getenv("GPUFILTER_TEST_ROUNDS");
    return asked ? (int)strtol(asked, NULL, 10) : usual;
}

int random_between(int lowest, int highest)
{
    uint64_t choices = (uint64_t)((int64_t)highest - lowest) + 1;
    return (int)(lowest + (int64_t)(random_word() * choices >> 32));
}

void random_bytes(void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)(random_word() >> 24);
}
