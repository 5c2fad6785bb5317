// The contents of a counts file. What is accepted must combine into a canonical form that reads back as itself.
#include "formats/counts/counts_file.h"
#include "stages/combine/combine.h"

static bool recombine(struct bytes encoded, struct buffer *canonical)
{
    struct counts counts;
    struct bytes identity;
    struct error error;
    if (!counts_decode(encoded, &counts, &identity, &error))
        return false;
    struct trie *trie = trie_create();
    trie_add_counts(trie, &counts, 1);
    counts_free(&counts);
    counts = combine_tries(&trie, 1, 1);
    counts_encode(&counts, identity, canonical);
    counts_free(&counts);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer once = {0};
    struct buffer twice = {0};
    if (recombine((struct bytes){data, size}, &once) &&
        !(recombine(buffer_bytes(&once), &twice) && bytes_equal(buffer_bytes(&once), buffer_bytes(&twice))))
        abort();
    buffer_free(&once);
    buffer_free(&twice);
    return 0;
}
