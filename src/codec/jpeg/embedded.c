#include "codec/jpeg/embedded.h"

bool embedded_jpeg_open(struct embedded_jpeg *jpeg, struct bytes bytes,
                        const struct jpeg_embedding *embedding, struct gpufilter_error *error)
{
    embedded_jpeg_close(jpeg);
    jpeg->file = (struct jpeg_file){.base = {.source = source_from_memory(bytes, error),
                                             .options.warnings = embedding->warnings,
                                             .format = FORMAT_JPEG},
                                    .embedding = embedding};
    if (jpeg->file.base.source)
        jpeg->reader = jpeg_reading.open_picture(&jpeg->file.base, error);
    return jpeg->reader != NULL;
}

void embedded_jpeg_close(struct embedded_jpeg *jpeg)
{
    reader_free(jpeg->reader);
    source_free(jpeg->file.base.source);
    *jpeg = (struct embedded_jpeg){0};
}

/* Some programs put a whole JPEG file where RGB is announced. */
static bool shows_ycbcr(const struct jpeg_decompress_struct *codec)
{
    const jpeg_component_info *chroma = &codec->comp_info[1];
    return codec->jpeg_color_space == JCS_YCbCr &&
           (codec->saw_JFIF_marker || chroma->h_samp_factor < codec->max_h_samp_factor ||
            chroma->v_samp_factor < codec->max_v_samp_factor);
}

bool jpeg_embedding_apply(const struct jpeg_embedding *embedding, j_decompress_ptr codec,
                          struct gpufilter_error *error)
{
    if (codec->num_components != embedding->components || codec->data_precision != embedding->bits)
        return FAIL(error, GPUFILTER_FAILED,
                    "corrupt JPEG: it has %d samples of %d bits, where %d of %d are announced",
                    codec->num_components, codec->data_precision, embedding->components,
                    embedding->bits);
    if (codec->num_components > MAX_CHANNELS)
        return FAIL(error, GPUFILTER_FAILED, "JPEG with %d components cannot be read",
                    codec->num_components);
    bool converts = codec->num_components == 3 &&
                    (embedding->is_ycbcr || (embedding->is_rgb && shows_ycbcr(codec)));
    codec->jpeg_color_space = converts ? JCS_YCbCr : JCS_UNKNOWN;
    codec->out_color_space = converts ? JCS_RGB : JCS_UNKNOWN;
    return true;
}
