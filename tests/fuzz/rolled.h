/* tools/fuzz includes this in every file. The sources use _Pragma only to unroll loops, and
 * unrolling all of a sanitizer's checks makes the SIMD code many times slower to compile. */
#pragma GCC system_header
#undef _Pragma
#define _Pragma(text)
