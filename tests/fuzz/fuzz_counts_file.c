// The contents of a counts file. What is accepted must be canonical: added to itself, it is itself with a weight of 2.
#include "formats/counts/counts_file.h"
#include "formats/counts/counts_sum.h"

static bool add(struct bytes encoded, uint64_t weight, struct counts_sum *sum)
{
    struct counts counts;
    struct bytes identity;
    struct error error;
    if (!counts_decode(encoded, &counts, &identity, &error))
        return false;
    counts_sum_add(sum, &counts, weight);
    return true;
}

static struct buffer encode(struct counts_sum *sum)
{
    struct buffer encoded = {0};
    struct counts counts = counts_sum_take(sum);
    counts_encode(&counts, (struct bytes){0}, &encoded);
    counts_free(&counts);
    return encoded;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size};
    struct counts_sum sum = {0};
    if (!add(input, 2, &sum))
        return 0;
    struct buffer weighted = encode(&sum);
    add(input, 1, &sum);
    add(input, 1, &sum);
    struct buffer added = encode(&sum);
    if (!bytes_equal(buffer_bytes(&weighted), buffer_bytes(&added)) || !add(buffer_bytes(&added), 1, &sum))
        abort();
    counts_sum_free(&sum);
    buffer_free(&weighted);
    buffer_free(&added);
    return 0;
}
