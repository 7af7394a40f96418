#include "codec/jpeg/guard.h"

#include <string.h>

struct gpufilter_error *guard_error(j_common_ptr codec)
{
    return ((struct guard *)codec->err)->error;
}

void guard_escape(j_common_ptr codec)
{
    longjmp(((struct guard *)codec->err)->escape, 1);
}

static bool explain_unsupported_frame(int marker, struct gpufilter_error *error)
{
    enum { LOSSLESS_HUFFMAN = 0xc3, LOSSLESS_ARITHMETIC = 0xcb };
    if (marker == LOSSLESS_HUFFMAN)
        return FAIL(error, GPUFILTER_FAILED, "lossless JPEG needs a build with libjpeg-turbo 3");
    return FAIL(error, GPUFILTER_FAILED, "%s JPEG cannot be read",
                marker == LOSSLESS_ARITHMETIC ? "lossless arithmetic" : "hierarchical");
}

static bool explain(j_common_ptr codec, struct gpufilter_error *error)
{
    enum { JPEG_LS_FRAME = 0xf7 };
    int parameter = codec->err->msg_parm.i[0];
    switch (codec->err->msg_code) {
    case JERR_OUT_OF_MEMORY:
        return FAIL_NO_MEMORY(error);
    case JERR_IMAGE_TOO_BIG:
        return FAIL(error, GPUFILTER_FAILED, "past JPEG's limit of %d pixels a side", parameter);
    case JERR_EMPTY_IMAGE:
        return FAIL(error, GPUFILTER_FAILED,
                    "the JPEG's header gives no size, and no DNL marker makes up for it");
    case JERR_SOF_UNSUPPORTED:
        return explain_unsupported_frame(parameter, error);
    case JERR_FRACT_SAMPLE_NOTIMPL:
        return FAIL(error, GPUFILTER_FAILED, "JPEG with fractional subsampling cannot be read");
    case JERR_CONVERSION_NOTIMPL:
    case JERR_NOT_COMPILED:
        return FAIL(error, GPUFILTER_FAILED, "this libjpeg cannot read this kind of JPEG");
    case JWRN_EXTRANEOUS_DATA:
        return FAIL(error, GPUFILTER_FAILED,
                    "corrupt JPEG: %d bytes of compressed data are left over; if it looks "
                    "whole, 'jpegtran -copy all' makes a clean copy",
                    parameter);
    case JWRN_HIT_MARKER:
        return FAIL(error, GPUFILTER_FAILED,
                    "truncated or corrupt JPEG: the compressed data ends before the picture does");
    default:
        break;
    }
    if (codec->err->msg_code == JERR_BAD_PRECISION && parameter == 12)
        return FAIL(error, GPUFILTER_FAILED, "12-bit JPEG needs a build with libjpeg-turbo 3");
    if (codec->err->msg_code == JERR_UNKNOWN_MARKER && parameter == JPEG_LS_FRAME)
        return FAIL(error, GPUFILTER_FAILED, "JPEG-LS cannot be read");

    static const char preface[] = "Corrupt JPEG data: ";
    char text[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, text);
    return FAIL(error, GPUFILTER_FAILED, "%s JPEG: %s",
                codec->is_decompressor ? "corrupt" : "cannot encode",
                strstr(text, preface) == text ? text + strlen(preface) : text);
}

static void fail(j_common_ptr codec)
{
    explain(codec, guard_error(codec));
    guard_escape(codec);
}

/* Levels from 0 up are traces. */
static void receive_message(j_common_ptr codec, int level)
{
    const struct guard *guard = (struct guard *)codec->err;
    if (level < 0 && !(guard->is_harmless && guard->is_harmless(codec)))
        fail(codec);
}

struct jpeg_error_mgr *guard_init(struct guard *guard, bool (*is_harmless)(j_common_ptr codec))
{
    jpeg_std_error(&guard->manager);
    guard->manager.error_exit = fail;
    guard->manager.emit_message = receive_message;
    guard->is_harmless = is_harmless;
    return &guard->manager;
}

bool guard_run(struct guard *guard, bool (*work)(void *context, struct gpufilter_error *error),
               void *context, struct gpufilter_error *error)
{
    guard->error = error;
    if (setjmp(guard->escape))
        return false;
    return work(context, error);
}
