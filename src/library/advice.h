/* Code that the library shares with the command gives advice in terms of the command's options. */
#ifndef LIBRARY_ADVICE_H
#define LIBRARY_ADVICE_H

#include "gpufilter.h"

/* Replaces such advice, at the end of the message, with what a caller of the library can follow. */
void advise_caller(struct gpufilter_error *error);

#endif
