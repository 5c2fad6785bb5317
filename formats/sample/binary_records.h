// The records of raw binary and ExtBinary profiles. In the plain layout a function holds its samples directly; in the
// other two it holds typed, sized blocks, one of which has the samples.
#pragma once

#include "base/error.h"
#include "formats/sample/count_coding.h"
#include "formats/sample/record_sum.h"
#include "formats/sample/record_walk.h"

enum record_layout {
    LAYOUT_PLAIN,
    LAYOUT_TYPIFIED,  // The draft: version 103, with 8-byte block sizes.
    LAYOUT_COMPOSITE, // Upstream's: version 105, with ULEB128 sizes, and without empty blocks.
};

struct record_syntax {
    enum record_layout layout;
    bool has_vtables;
};

// Set the first two fields and zero the rest.
struct record_writer {
    struct record_syntax syntax;
    const uint32_t *name_indexes; // By the name's id.
    named_counts targets;
    struct buffer blocks, payload;
};

void record_writer_put(struct record_writer *writer, const struct record *record, uint64_t key, struct buffer *out);
void record_writer_free(struct record_writer *writer);

static inline void binary_put_location(struct buffer *out, struct location location)
{
    vector_reserve(out, 2 * LEB_LONGEST);
    uint8_t *end = write_uleb(write_uleb(out->items + out->count, location.line), location.discriminator);
    out->count = (size_t)(end - out->items);
}

// Once something is wrong, every read yields zero and `problem` stays.
struct record_reader {
    struct cursor cursor;
    struct record_syntax syntax;
    const struct name *const *names;
    size_t name_count;
    struct record_sum sum;
    struct buffer *block_list; // If not null, gets a description of every block.
    named_counts named;
    size_t awaited;   // Inlinees that were announced, and are not begun yet.
    bool is_in_order; // A block clears this if it leaves lines or targets to be sorted.
    bool found_opaque_blocks;
    const char *problem; // Null if only the bytes ran out.
};

// A top-level record is read in these two steps. Its name is left to the caller, who knows what the key means.
uint64_t record_reader_key(struct record_reader *reader, struct record *record);
void record_reader_take(struct record_reader *reader, struct record *record);
void record_reader_free(struct record_reader *reader);

void record_reader_reject(struct record_reader *reader, const char *problem);

static inline struct location record_reader_location(struct record_reader *reader)
{
    uint64_t line = cursor_uleb(&reader->cursor);
    uint64_t discriminator = cursor_uleb(&reader->cursor);
    if (line > PROFILE_MAX_LINE || discriminator > UINT32_MAX)
        record_reader_reject(reader, "a line offset or discriminator is too large");
    return (struct location){(uint32_t)line, (uint32_t)discriminator};
}

// These two are null after a failure.
static inline const struct name *record_reader_name_at(struct record_reader *reader, uint64_t index)
{
    if (index < reader->name_count)
        return reader->names[index];
    record_reader_reject(reader, "a name is not in the name table");
    return NULL;
}

static inline const struct name *record_reader_name(struct record_reader *reader)
{
    return record_reader_name_at(reader, cursor_uleb(&reader->cursor));
}

static inline const char *record_reader_problem(const struct record_reader *reader)
{
    return reader->problem ? reader->problem : "the data is cut short or damaged";
}

// What a typed block holds. To add a type, add an entry to `block_types` with its two functions.
struct block_type {
    uint64_t id;
    const char *name;
    // Writes the payload, and returns whether it says anything.
    bool (*put)(struct record_writer *writer, const struct record *record, bool with_head, struct buffer *out);
    void (*take)(struct record_reader *reader, struct record *record, bool with_head);
};

enum { BLOCK_LBR = 0 };

// By rising id, from BLOCK_LBR.
extern const struct block_type block_types[];
extern const size_t block_type_count;
