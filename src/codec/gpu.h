/* Decoding and encoding on a GPU, where a format offers that. The host prepares each picture, and a
 * group of them is then coded in a few launches. A coder takes only what is plainly regular, gives
 * exactly what the format's reader or writer would, and leaves every verdict to those. */
#ifndef CODEC_GPU_H
#define CODEC_GPU_H

#include "codec/codec.h"
#include "codec/gpu_coding.h"

/* The parts of a group's memory on the device. Each of the last three lies over another. */
enum gpu_zone {
    ZONE_SENT,
    ZONE_RETURNED,       /* pixels for the CPU */
    ZONE_KEPT,           /* coefficients, from the decoder to the encoder */
    ZONE_DECODING,       /* the decoder's scratch memory, and its pixels */
    ZONE_FILTERED,       /* the encoder's pixels, and scratch that is spent early */
    ZONE_ENCODING,       /* more of its scratch; over ZONE_DECODING */
    ZONE_ENCODING_LATE,  /* over ZONE_FILTERED, for once that is spent */
    ZONE_DECODING_SPARE, /* more of the decoder's scratch; over ZONE_FILTERED */
    GPU_ZONES,
};

/* Memory is dealt out twice: first from address 0, to measure it. */
struct gpu_memory {
    uintptr_t next[GPU_ZONES];
    struct host_span *spans; /* that make up ZONE_SENT; NULL while measuring */
    int span_count;
    uint8_t *encoded; /* where the encoder will leave its results, end to end; it sets this */
};

void *gpu_take(struct gpu_memory *memory, enum gpu_zone zone, size_t size);

/* Where a copy of the host's bytes will be. They are read later, and `size` is a multiple of 16. */
void *gpu_send(struct gpu_memory *memory, const void *data, size_t size);

/* What a coder may send for a whole group. */
enum { GPU_CODER_SPANS = 2 };

/* One half of a group's coding. */
struct gpu_codings {
    int count;
    struct gpu_coding *on_host[MAX_GROUP_PICTURES];
    void *on_device; /* an array of the coder's structs */
};

struct gpu_coder {
    const char *name;
    size_t size; /* of its struct for one picture, which begins with a gpu_coding */
    /* How many times the usual memory its groups should have. A group whose passes mostly wait
     * takes as long whatever its size. */
    int width;
    /* Sets the pointers that are its own. Those of each gpu_coding are set. */
    void (*place)(const struct gpu_codings *codings, struct gpu_memory *memory);
    /* The queue is entered, and does not wait. */
    bool (*launch)(struct queue *queue, const struct gpu_codings *codings,
                   struct gpufilter_error *error);
};

struct gpu_decoder {
    struct gpu_coder coder;
    /* By the header. After reader_finish(), also by what was met on the way. */
    bool (*takes)(const struct reader *reader);
    /* In place of reader_read() and reader_finish(). Fills `memory` with what
     * is to be sent, and a zeroed `coding`. False, with no verdict, if the file is unusual. */
    bool (*pack)(struct reader *reader, struct gpu_coding *coding, struct buffer *memory);
    bool needs_file_in_memory;
    /* Of a packed picture's coefficients. NULL unless it heeds `keeping`, which all the encoders of
     * its format must then do too. */
    size_t (*coefficient_bytes)(const struct gpu_coding *coding);
};

struct gpu_encoder {
    struct gpu_coder coder;
    /* The arguments are those of writer_open(). The second fills a zeroed `coding`; of its
     * `keeping`, only the window. */
    bool (*takes)(const struct picture *picture, const struct write_options *options);
    bool (*prepare)(struct gpu_coding *coding, const struct picture *picture,
                    const struct write_options *options);
    /* In place of all the writer's strips. May change the bytes. */
    bool (*put)(struct writer *writer, void *encoded, size_t size, struct gpufilter_error *error);
};

enum { GPU_SIGNATURE_BYTES = 16 };

/* Whether some files of the format can be coded on a GPU; and what would decode one with that
 * start, or NULL. */
bool format_has_gpu_coder(enum format format);
const struct gpu_decoder *gpu_decoder_for_file(struct bytes start);

/* NULL where none takes the picture. */
const struct gpu_decoder *reader_gpu_decoder(struct reader *reader);
const struct gpu_encoder *picture_gpu_encoder(const struct picture *picture,
                                              const struct write_options *options);

#endif
