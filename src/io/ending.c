#include "io/ending.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int holds, first_signal;

void ending_hold(void)
{
    holds++;
    if (!first_signal)
        return;
    ending_release();
    for (;;)
        pause();
}

void ending_release(void)
{
    if (--holds == 0 && first_signal)
        raise(first_signal);
}

int ending_begin(int number)
{
    int earlier = 0;
    atomic_compare_exchange_strong(&first_signal, &earlier, number);
    return earlier;
}

bool ending_is_held(void)
{
    return holds > 0;
}
