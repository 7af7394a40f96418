/* Which instruction sets this processor has. */
#ifndef BASE_PROCESSOR_H
#define BASE_PROCESSOR_H

/* NULL if it can run that layer of base/simd/, else why not. */
const char *avx2_unusable(void);
const char *avx512_unusable(void);
const char *neon_unusable(void);

#endif
