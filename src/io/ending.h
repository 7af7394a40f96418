/* Lets a thread put off the signal that ends the process, over steps that belong together. */
#ifndef IO_ENDING_H
#define IO_ENDING_H

#include <stdbool.h>

/* Never returns once a signal has come, so call it with no lock held. */
void ending_hold(void);

/* The last thread to let go raises the signal that was put off. */
void ending_release(void);

/* These are for the signal handler. */

/* Returns the signal that came before this one, or 0. */
int ending_begin(int number);

/* If so, the handler should return rather than wait: its thread may have a lock that is needed. */
bool ending_is_held(void);

#endif
