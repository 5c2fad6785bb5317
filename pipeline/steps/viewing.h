// What `show` and `overlap` share.
#pragma once

#include "formats/sample/text_writer.h"
#include "pipeline/cli/command.h"
#include "pipeline/steps/profile_input.h"

// The counts that make up this many millionths of a profile's total are hot.
enum { HOT_CUTOFF = 990000 };

// A profile that has been read to be looked at.
struct viewed_profile {
    struct profile profile;
    struct profile_reading reading;
};

// Fills a zeroed `viewed`, whose profile must be freed even after a failure.
bool viewed_profile_parse(struct run *run, const struct profile_file *file, struct viewed_profile *viewed);
// The one that the file states, if it does.
const struct summary *viewed_profile_summary(struct viewed_profile *viewed);

// Refuses an output that is one of the inputs, or cannot be written.
bool check_view_output(const char *output_path, const text_list *inputs, struct error *error);

// Pads the last line of the text to a column, with at least one space.
void put_column(struct buffer *text, size_t column);

// Zero if the whole is.
static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole * 100 : 0;
}
