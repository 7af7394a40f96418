#include "codec/deflate/deflate.h"

#include "codec/deflate/matcher.h"

size_t deflate_workspace_size(void)
{
    return sizeof(struct matcher_memory);
}

uint8_t *deflate_fast(uint8_t *output, const struct deflate_job *job, void *workspace)
{
    struct matcher_memory *memory = workspace;
    struct deflate_bits writer = {.next = output};
    matcher_start(memory, job);
    while (memory->matcher.covered < job->size) {
        struct block block = matcher_next_block(memory);
        block_write(&writer, &block);
    }
    if (job->is_last) {
        bits_pad_to_byte(&writer);
    } else {
        /* An empty stored block: its type, padding, and a length of 0 with its complement. */
        bits_put(&writer, 0, 3);
        bits_pad_to_byte(&writer);
        bits_put(&writer, 0xffff0000, 32);
    }
    return writer.next;
}
