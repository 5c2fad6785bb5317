// The encode stage: a profile to the bytes of a file, which never depend on the thread count.
#pragma once

#include "formats/sample/encoding.h"
#include "stages/encode/shards.h"

// The encoding must have passed encoding_check.
void encode_listing(const struct listing *listing, const struct encoding *encoding, int threads, struct sink *sink);
void encode_profile(const struct profile *profile, const struct encoding *encoding, int threads, struct sink *sink);
