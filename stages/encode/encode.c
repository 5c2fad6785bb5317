// Records are sorted first, and then threads encode runs of them. Text goes out shard by shard; the binary formats
// put sizes and tables around the shards once all are done.
#include "stages/encode/encode.h"

#include "formats/sample/gcov.h"
#include "formats/sample/sections.h"
#include "stages/encode/binary_parts.h"

static void encode_raw_binary(const struct encoder *encoder, struct sink *sink)
{
    pieces file = {0};
    struct buffer *head = pieces_add(&file);
    buffer_put_uleb(head, RAW_BINARY_MAGIC);
    buffer_put_uleb(head, VERSION_DEFAULT);
    encode_summary(encoder, head);
    table_put_names(head, &encoder->table, false);
    encode_records(encoder, SELECT_ALL, &file, NULL, NULL);
    pieces_drain(&file, sink);
}

static void encode_gcov(const struct encoder *encoder, struct sink *sink)
{
    pieces file = {0};
    pieces_add(&file);
    encode_records(encoder, SELECT_ALL, &file, NULL, NULL);
    gcov_put_head(&file.items[0], encoder->encoding->gcov_version, &encoder->table, encoder->listing->hottest.count,
                  pieces_size(&file));
    gcov_put_tail(pieces_add(&file), encoder->listing->profile, encoder->threads);
    pieces_drain(&file, sink);
}

void encode_listing(const struct listing *listing, const struct encoding *encoding, int threads, struct sink *sink)
{
    if (encoding->format == FORMAT_TEXT) {
        shards_write_text(listing, encoding->split ? text_put_split_record : text_put_profile_record, threads, sink);
        return;
    }
    struct encoder encoder = encoder_create(listing, encoding, threads);
    if (encoding->format == FORMAT_EXTBINARY)
        encode_extbinary(&encoder, sink);
    else if (encoding->format == FORMAT_RAW_BINARY)
        encode_raw_binary(&encoder, sink);
    else
        encode_gcov(&encoder, sink);
    encoder_free(&encoder);
}

void encode_profile(const struct profile *profile, const struct encoding *encoding, int threads, struct sink *sink)
{
    struct listing listing = listing_create(profile, threads);
    encode_listing(&listing, encoding, threads, sink);
    listing_free(&listing);
}
