/* PNM as people and programs write it, and frames on a pipe that stays open. */
#include "memory_file.h"
#include "tap.h"

#include <string.h>
#include <unistd.h>

#define PAM(depth, maxval, rest)                                                                   \
    "P7\nWIDTH 1\nHEIGHT 1\nDEPTH " #depth "\nMAXVAL " #maxval "\n" rest

static void expect_pixels(struct file_reader *frames, enum gpufilter_layout layout,
                          struct bytes pixels)
{
    struct gpufilter_error error;
    struct loaded frame = {0};
    if (EXPECT(load_frame(frames, &frame, &error), "%s", error.message)) {
        struct bytes found = {frame.image.pixels, frame.image.stride * frame.image.height};
        EXPECT(frame.image.layout == layout, "read as %s", layout_name(frame.image.layout));
        EXPECT(bytes_equal(found, pixels), "other pixels");
    }
    loaded_free(&frame);
}

/* The pipe is not closed, so waiting for a byte too many ends in the alarm. */
static void read_from_open_pipe(const char *name, struct bytes file, enum gpufilter_layout layout,
                                struct bytes pixels)
{
    struct gpufilter_error error;
    int ends[2];
    if (EXPECT(pipe(ends) == 0, "no pipe")) {
        struct source *source = source_new(ends[0], &error);
        struct file_reader *frames = NULL;
        for (int frame = 0; frame < 2; frame++) {
            bool more = false;
            EXPECT(write(ends[1], file.data, file.size) == (ssize_t)file.size, "short write");
            frames = frames ? frames : open_frames(source, &error);
            if (EXPECT(frames && file_reader_seek(frames, &more, &error) && more, "no frame"))
                expect_pixels(frames, layout, pixels);
        }
        file_reader_free(frames);
        source_free(source);
        close(ends[0]);
        close(ends[1]);
    }
    tap_end_case("reads %s", name);
}

#define READS(name, file, layout, pixels)                                                          \
    read_from_open_pipe(name, LITERAL_BYTES(file), GPUFILTER_##layout, LITERAL_BYTES(pixels))

static void read_valid_files(void)
{
    READS("plain bits without spaces", "P1 3 1\n010", GRAY, "\xff\0\xff");
    READS("plain grey with comments", "P2#a\n2#b\r1 255#c\n7 #d\n 008\n", GRAY, "\7\10");
    READS("plain colour", "P3 1 1 15 0 8 15\n", RGB, "\0\x88\xff");
    READS("rows of bits, each padded", "P4 2 2\n\x7f\xbf", GRAY, "\xff\0\0\xff");
    READS("samples that look like white space", "P5 3 1 255\n\n#\r", GRAY, "\n#\r");
    READS("a comment right before the samples", "P5 1 1 255#c\nA", GRAY, "A");
    READS("DOS lines", "P5\r\n1 1\r\n255\r\nA\r\n", GRAY, "A");
    READS("old Macintosh lines", "P5\r1 1\r255\r\n", GRAY, "\n");
    READS("a small maxval, rounding", "P5 3 1 2\n\0\1\2", GRAY, "\0\x80\xff");
    READS("16 bits, rounding", "P6 1 1 65535\n\0\x80\0\x81\xff\xff", RGB, "\0\1\xff");
    READS("PAM where 1 is white", PAM(1, 1, "TUPLTYPE BLACKANDWHITE\nENDHDR\n\1"), GRAY, "\xff");
    READS("PAM bits with alpha", PAM(2, 1, "TUPLTYPE BLACKANDWHITE_ALPHA\nENDHDR\n\0\1"),
          GRAY_ALPHA, "\0\xff");
    READS("PAM without a type", PAM(4, 255, "# c\n\nENDHDR\nabcd"), RGBA, "abcd");
    READS("PAM with an empty type", PAM(3, 255, "TUPLTYPE \nENDHDR \nabc"), RGB, "abc");
    READS("PAM with ink", PAM(4, 255, "TUPLTYPE CMYK\nENDHDR\nabcd"), CMYK, "abcd");
}

/* Reads every frame, and returns the error's message, or "" if there is none. */
static const char *refusal(struct bytes file, struct gpufilter_error *error)
{
    struct loaded frame = {0};
    struct source *source = source_from_memory(file, error);
    struct file_reader *frames = open_frames(source, error);
    bool ok = frames != NULL;
    for (bool more = true; ok && more;)
        ok = load_frame(frames, &frame, error) && file_reader_seek(frames, &more, error);
    file_reader_free(frames);
    loaded_free(&frame);
    source_free(source);
    return ok ? "" : error->message;
}

static void bad_files_get_their_cause(void)
{
    static const char *const cases[][2] = {
        {"P5 0 1 255\n", "no pixels"},
        {"P5 -1 1 255\nA", "the width is not"},
        {"P5 1 1.5 255\nA", "the height is not"},
        {"P5 1 1 0\nA", "maxval 0"},
        {"P5 1 1 65536\nAA", "maxval 65536"},
        {"P5 1000001 1 255\n", "1000000 pixels a side"},
        {"P5 1000000 1000000 255\n", "past the limit of"},
        {"P5 99999999999999999999 1 255\n", "limit"},
        {"P5 1 1 64\nA", "above the maxval"},
        {"P2 1 1 255 256\n", "above the maxval"},
        {"P1 1 1 2", "above the maxval"},
        {"P2 2 1 255 1 x", "a sample is not"},
        {"P5 1 1 255\nAB", "more data"},
        {"P5 1 1 255\nAP9 1 1 255\nA", "more data"},
        {"P7\nWIDTH 1\nENDHDR\n", "no HEIGHT"},
        {"P7\nW\033DTH 1\n", "'W?DTH'"},
        {PAM(5, 255, "TUPLTYPE CMYK_ALPHA\nENDHDR\n"), "CMYK_ALPHA"},
        {PAM(4, 255, "TUPLTYPE RGB\nENDHDR\n"), "DEPTH 4"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct gpufilter_error error;
        const char *message = refusal(text_bytes(cases[i][0]), &error);
        EXPECT(strstr(message, cases[i][1]), "'%s' does not say '%s'", message, cases[i][1]);
    }
}

static void a_stream_cut_inside_a_frame_is_truncated(void)
{
    static const char *const frames[] = {"P1 2 1 01", "P4 9 1\nAB", "P5 1 1 65535\nAB",
                                         "P6 1 1 255\nABC",
                                         PAM(1, 255, "TUPLTYPE GRAYSCALE\nENDHDR\nA")};
    for (int i = 0; i < COUNT_OF(frames); i++) {
        uint8_t stream[256];
        size_t size = strlen(frames[i]);
        memcpy(mempcpy(stream, frames[i], size), frames[i], size);
        for (size_t cut = 1; cut <= 2 * size; cut++) {
            struct gpufilter_error error;
            const char *message = refusal((struct bytes){stream, cut}, &error);
            EXPECT(cut % size ? strstr(message, "truncated") != NULL : !*message,
                   "frames %d cut at %zu: '%s'", i, cut, message);
        }
    }
}

int main(void)
{
    alarm(60);
    read_valid_files();
    RUN(bad_files_get_their_cause);
    RUN(a_stream_cut_inside_a_frame_is_truncated);
    return tap_finish();
}
