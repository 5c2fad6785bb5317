// Reads what surrounds the records of raw binary and ExtBinary profiles.
#pragma once

#include "formats/sample/reader.h"

// What the sections so far have said. Each function below reads from `input.cursor`, and leaves a failure there.
struct table_reader {
    struct profile *profile;
    struct profile_reading *reading;
    struct record_reader input;
    name_vector names;
    VECTOR(struct record *) contexts;
};

void table_take_summary(struct table_reader *reader);
// With the flags of their sections.
void table_take_names(struct table_reader *reader, uint64_t flags);
void table_take_metadata(struct table_reader *reader, uint64_t flags);
void table_take_contexts(struct table_reader *reader);
void table_take_symbols(struct table_reader *reader);

// The function that a record's key stands for. Null if there is none, which `input` is told.
const struct name *table_key_name(const struct table_reader *reader, struct record_reader *input, uint64_t key);
void table_reader_free(struct table_reader *reader);
