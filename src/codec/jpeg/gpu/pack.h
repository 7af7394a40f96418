/* Turns scans into what the GPU decodes: tables, where to begin, and their bits alone. */
#ifndef CODEC_JPEG_GPU_PACK_H
#define CODEC_JPEG_GPU_PACK_H

#include "codec/jpeg/gpu/prepare.h"
#include "codec/jpeg/gpu/scan_passes.h"
#include "codec/jpeg/scans.h"

/* `header` has been read up to `rest`, and the frame of `decoding` is set. Moves `rest` to behind
 * the end of the image. Otherwise as jpeg_reader_pack(). */
bool pack_scan(const struct jpeg_decompress_struct *header, struct bytes *rest,
               struct jpeg_decoding *decoding, struct packed_scan *scan, struct buffer *memory);

/* For a file of several scans, which a survey has found in order and has added to `coding`. Sets
 * all of `decoding` but its pointers. False if the file is in any way unusual. */
bool pack_scans(const struct jpeg_decompress_struct *header, const struct jpeg_coding *coding,
                const struct scans *scans, struct scans_decoding *decoding, struct buffer *memory);

/* The reader's side of that: as jpeg_reader_can_pack() and jpeg_reader_pack(). */
bool jpeg_reader_can_pack_scans(const struct reader *reader);
bool jpeg_reader_pack_scans(struct reader *reader, struct scans_decoding *decoding,
                            struct buffer *memory);

extern const struct gpu_decoder jpeg_scans_gpu_decoder;

/* The last two are a progressive file's, for AC. Where such a symbol ends a block, its value's bits
 * count the blocks that it ends. */
enum table_kind { TABLE_DC, TABLE_AC, TABLE_BAND, TABLE_REFINEMENT };

struct table_use {
    enum table_kind kind;
    int shift; /* of the scan */
};

/* False for a table that libjpeg refuses. A symbol that has no place in such a scan, or whose value
 * would not fit 16 bits, becomes BAD_CODE. */
bool list_codes(struct code_list *list, const JHUFF_TBL *given, struct table_use use);

/* Copies up to the next marker, without the zeros that are stuffed behind 0xff. Returns the end of
 * the copy. */
uint8_t *unstuff(uint8_t *to, struct bytes *rest);

/* 0 if `rest` does not begin with one. Any number of 0xff may come first. */
int take_marker(struct bytes *rest);

/* Some cameras end a scan's last interval with a marker too. Gives the one that counts. */
int pass_last_restart(int marker, struct bytes *rest);

/* For luma and chroma, DC and then AC. */
bool standard_huffman_tables(JHUFF_TBL tables[2][2], struct gpufilter_error *error);

#endif
