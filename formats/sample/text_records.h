// Builds records from the lines of a text. Their entries wait on stacks until they end, and their names are interned
// many at a time. The text must outlive the builder.
#pragma once

#include "formats/sample/record_sum.h"

// A call target or vtable with its count, or an inlinee with its record.
struct spelled_entry {
    struct location location;
    struct bytes name;
    union {
        uint64_t count;
        struct record *record;
    };
};

typedef VECTOR(struct spelled_entry) spelled_entries;

struct open_record {
    struct record *record;
    size_t indent, first_line, first_target, first_inlinee, first_vtable;
};

struct closed_record {
    struct record *record;
    struct record *context; // Where it goes, if it is one.
    bool is_function;
};

// Set the first two fields and zero the rest. The reader pushes onto `lines`, `targets` and `vtables`.
struct text_records {
    struct profile *profile;
    struct record_sum sum;

    VECTOR(struct open_record) open;
    VECTOR(struct line_count) lines;
    spelled_entries targets, vtables, inlinees;
    struct record *context; // Of the outermost open record.
    VECTOR(struct closed_record) closed;
    VECTOR(struct name_request) unnamed;
};

// Takes a context, or else a name. No record may be open.
struct record *text_records_open_function(struct text_records *records, struct record *context, struct bytes name);
struct record *text_records_open_inlinee(struct text_records *records, struct location location, struct bytes name,
                                         size_t indent);
// Ends the innermost record.
void text_records_close(struct text_records *records);
// Ends all records, completes the profile, and frees the builder.
void text_records_finish(struct text_records *records);
