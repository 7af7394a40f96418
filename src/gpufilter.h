/* libgpufilter: filters for 8-bit images, with the same pixels on every CPU and GPU. */
#ifndef GPUFILTER_H
#define GPUFILTER_H

/* Why a call failed. The values are also the exit codes of gpufilter(1). */
enum gpufilter_status {
    GPUFILTER_OK = 0,
    GPUFILTER_FAILED = 1,      /* this image could not be done: bad data, no memory, an I/O error */
    GPUFILTER_INVALID = 2,     /* a bad argument, filter or kernel file */
    GPUFILTER_UNAVAILABLE = 3, /* the device or variant that was asked for cannot run this job */
};

/* Filled in by a call that fails, and left alone by one that succeeds. */
struct gpufilter_error {
    enum gpufilter_status status;
    char message[1020]; /* one line, with no newline or full stop */
};

/* The channels of a pixel: one byte each, interleaved. Alpha is not premultiplied. */
enum gpufilter_layout {
    GPUFILTER_GRAY,
    GPUFILTER_GRAY_ALPHA,
    GPUFILTER_RGB,
    GPUFILTER_RGBA,
    GPUFILTER_CMYK, /* amounts of ink: 0 is none */
};

#endif
