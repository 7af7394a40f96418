/* ImageMagick's options, which people type from habit. */
#ifndef CLI_MAGICK_WORDS_H
#define CLI_MAGICK_WORDS_H

/* What to do instead of the option `name`, given without its dash. NULL if it is not one of them,
 * or is ours too but for a second dash. */
const char *magick_word_advice(const char *name);

#endif
