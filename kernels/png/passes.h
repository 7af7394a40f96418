/* What one thread block does in each pass. */
#ifndef KERNELS_PNG_PASSES_H
#define KERNELS_PNG_PASSES_H

#include "kernels/png/deflate.h"
#include "kernels/png/inflate.h"
#include "kernels/png/resolve.h"
#include "kernels/png/rows.h"
#include "kernels/png/starts.h"

/* `block` is one of the picture's `blocks`. */
ON_DEVICE void run_decoding_pass(enum png_pass pass, struct png_decoding *decoding, int block,
                                 int blocks)
{
    if (pass == PNG_FIND) {
        find_start(decoding, block);
    } else if (pass == PNG_SURVEY) {
        survey_stretch(decoding, block);
    } else if (pass == PNG_LINK) {
        EACH_THREAD (thread)
            if (thread == 0)
                link_stretches(decoding);
    } else if (pass == PNG_PLACE && decoding->is_linked) {
        place_sections(decoding, block, blocks);
    } else if (pass == PNG_RESOLVE && !decoding->base.verdict->is_irregular) {
        resolve_places(decoding);
    } else if (pass == PNG_UNFILTER) {
        unfilter_picture(decoding);
    } else if (pass == PNG_EXPAND) {
        EACH_THREAD (thread)
            expand_pixel(decoding, block * PNG_THREADS + thread);
    }
}

ON_DEVICE void run_encoding_pass(enum png_pass pass, const struct png_encoding *encoding, int block)
{
    if (pass == PNG_PREDICT)
        predict_row(encoding, block);
    else if (pass == PNG_PRICE)
        price_piece(encoding, block);
    else if (pass == PNG_MATCH)
        match_piece(encoding, block);
    else if (pass == PNG_PLAN)
        plan_piece(encoding, block);
    else if (pass == PNG_WRITE)
        write_piece(encoding, block);
    else if (pass == PNG_LINE_UP)
        line_up(encoding->group.starts, encoding->group.count);
    else
        gather_piece(encoding, block);
}

ON_DEVICE void run_pass(enum png_pass pass, const struct png_launch *launch, int block)
{
    int own = block, picture = picture_of_block(&launch->shares, &own);
    if (pass < PNG_PREDICT)
        run_decoding_pass(pass, (struct png_decoding *)launch->codings + picture, own,
                          launch->shares.ends[picture] - (block - own));
    else
        run_encoding_pass(pass, (const struct png_encoding *)launch->codings + picture, own);
}

#endif
