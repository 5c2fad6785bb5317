// Reads raw binary and ExtBinary profiles.
#pragma once

#include "formats/sample/reader.h"

// `sum` absorbs into the profile.
bool raw_binary_read(struct bytes file, struct profile *profile, struct profile_reading *reading,
                     struct record_sum *sum, struct error *error);
bool extbinary_read(struct bytes file, struct profile *profile, struct profile_reading *reading, struct record_sum *sum,
                    struct error *error);
