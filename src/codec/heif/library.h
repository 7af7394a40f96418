/* libheif, for the reader and the writer. */
#ifndef CODEC_HEIF_LIBRARY_H
#define CODEC_HEIF_LIBRARY_H

#include "codec/loader.h"

#include <libheif/heif.h>

/* clang-format off */
#define HEIF_FUNCTIONS(F) \
    F(heif_context_add_XMP_metadata) F(heif_context_add_exif_metadata) F(heif_context_alloc) \
    F(heif_context_encode_image) F(heif_context_free) F(heif_context_get_encoder_for_format) \
    F(heif_context_get_number_of_top_level_images) F(heif_context_get_primary_image_handle) \
    F(heif_context_read_from_memory_without_copy) F(heif_context_set_max_decoding_threads) \
    F(heif_context_set_maximum_image_size_limit) F(heif_context_write) F(heif_decode_image) \
    F(heif_decoding_options_alloc) F(heif_decoding_options_free) F(heif_encoder_release) \
    F(heif_encoder_set_lossless) F(heif_encoder_set_lossy_quality) F(heif_encoder_set_parameter) \
    F(heif_encoding_options_alloc) F(heif_encoding_options_free) F(heif_has_compatible_brand) \
    F(heif_have_decoder_for_format) F(heif_have_encoder_for_format) F(heif_image_add_plane) \
    F(heif_image_create) F(heif_image_get_bits_per_pixel_range) F(heif_image_get_height) \
    F(heif_image_get_plane) F(heif_image_get_width) F(heif_image_handle_get_height) \
    F(heif_image_handle_get_list_of_metadata_block_IDs) \
    F(heif_image_handle_get_luma_bits_per_pixel) F(heif_image_handle_get_metadata) \
    F(heif_image_handle_get_metadata_content_type) F(heif_image_handle_get_metadata_size) \
    F(heif_image_handle_get_metadata_type) F(heif_image_handle_get_nclx_color_profile) \
    F(heif_image_handle_get_number_of_auxiliary_images) F(heif_image_handle_get_raw_color_profile) \
    F(heif_image_handle_get_raw_color_profile_size) F(heif_image_handle_get_width) \
    F(heif_image_handle_has_alpha_channel) F(heif_image_handle_has_depth_image) \
    F(heif_image_handle_is_premultiplied_alpha) F(heif_image_handle_release) \
    F(heif_image_has_channel) F(heif_image_release) F(heif_image_set_nclx_color_profile) \
    F(heif_image_set_raw_color_profile) F(heif_init) F(heif_nclx_color_profile_alloc) \
    F(heif_nclx_color_profile_free) F(heif_get_version_number)
/* clang-format on */

extern struct heif_functions {
    FUNCTION_POINTERS(HEIF_FUNCTIONS)
} libheif;

/* For what we find, and libheif lets pass. */
#define MISSTATED_PICTURE                                                                          \
    ((struct heif_error){heif_error_Invalid_input, heif_suberror_Unspecified,                      \
                         "its picture is not as its header says"})

/* With its plugins. */
bool libheif_load(struct gpufilter_error *error);

/* Whether a call has succeeded. If not, the error is libheif's message behind `context`. */
bool libheif_check(struct heif_error result, const char *context, struct gpufilter_error *error);

#endif
