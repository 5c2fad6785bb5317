#include "stages/count/import.h"

#include "base/text_lines.h"
#include "formats/counts/counts_file.h"
#include "formats/counts/text_counts.h"
#include "formats/sample/reader.h"
#include "stages/program/code.h"
#include "stages/program/identity.h"

enum { RECOGNITION_SIZE = 4096 };

uint64_t text_base_address(enum text_base base, const struct program_facts *facts)
{
    if (base == TEXT_BASE_ZERO)
        return 0;
    return base == TEXT_BASE_FIRST_CODE ? facts->first_code_page : facts->first_loaded_page;
}

static const struct program_facts *facts_of(const struct import *import, size_t binary)
{
    return program_facts(wanted_program(import->wanted, (uint32_t)binary));
}

static bool fail_for_other_build(const struct import *import, struct bytes identity, struct error *error)
{
    char *found = build_id_text(identity);
    if (wanted_count(import->wanted) == 1) {
        char *expected = build_id_text(facts_of(import, 0)->identity);
        error_set(error, "the counts are for build %s, but %s is build %s", found, facts_of(import, 0)->path, expected);
        free(expected);
    } else {
        error_set(error, "the counts are for build %s, which is not among the binaries", found);
    }
    free(found);
    return false;
}

static uint32_t binary_with_identity(const struct import *import, struct bytes identity)
{
    for (uint32_t binary = 0; binary < wanted_count(import->wanted); binary++)
        if (bytes_equal(facts_of(import, binary)->identity, identity))
            return binary;
    return import->options->ignore_build_id ? 0 : NO_BINARY;
}

static bool import_counts_file(const struct import *import, struct bytes contents, struct error *error)
{
    struct counts counts;
    struct bytes identity;
    if (!counts_decode(contents, &counts, &identity, error))
        return false;
    uint32_t binary = binary_with_identity(import, identity);
    if (binary != NO_BINARY)
        trie_add_counts(gathered_trie(import->gathered, binary, import->thread), &counts, import->weight);
    counts_free(&counts);
    return binary != NO_BINARY || fail_for_other_build(import, identity, error);
}

// One block of text on its way into one trie.
struct block_import {
    const struct text_block *block;
    struct program *program;
    struct trie *trie;
    uint64_t base, weight;
};

// autofdo counts offsets in the file. Either tool writes branches from outside the binary.
static uint64_t address_of(const struct block_import *work, uint64_t written)
{
    uint64_t address =
        work->block->is_autofdo ? code_address_at_offset(program_facts(work->program), written) : written + work->base;
    return code_at(work->program, address) ? address : ADDRESS_OUTSIDE;
}

// Reads a context of call addresses, outermost first: `0x1f @ 0x2e`. False if it is of another form.
static bool find_context(const struct block_import *work, uint32_t *node)
{
    const char *context = work->block->context;
    struct cursor cursor = cursor_over((struct bytes){(const uint8_t *)context, strlen(context)});
    for (*node = ROOT_CHAIN; cursor.left; cursor_take_text(&cursor, " @ ")) {
        uint64_t offset = 0;
        if (!cursor_take_text(&cursor, "0x") || !cursor_take_hex(&cursor, &offset))
            return false;
        uint64_t call = address_of(work, offset);
        *node = call == ADDRESS_OUTSIDE ? ROOT_CHAIN : trie_push(work->trie, *node, call);
    }
    return true;
}

// Returns the count with its weight, or zero if the entry is not of this binary's code.
static uint64_t account_for_entry(const struct block_import *work, bool is_code, uint64_t count)
{
    uint64_t *figures = work->trie->account.figures;
    count = saturating_multiply(count, work->weight);
    add_count(&figures[is_code ? FIGURE_IMPORTED : FIGURE_IMPORTED_OTHER_CODE], count);
    if (is_code && !work->block->context)
        add_count(&figures[FIGURE_FROM_FLAT_INPUTS], count);
    return is_code ? count : 0;
}

static bool import_block(const struct import *import, const struct block_import *work, struct error *error)
{
    const struct text_block *block = work->block;
    uint32_t node = ROOT_NO_CHAIN;
    bool is_named = block->context && !find_context(work, &node);
    if (is_named && import->options->named_contexts == NAMED_CONTEXTS_REFUSED)
        return fail(error, "the context [%s] names functions, so only 'profmill generate' can take it", block->context);
    struct text_block *kept = NULL;
    if (is_named && import->options->named_contexts == NAMED_CONTEXTS_KEPT) {
        kept = vector_extend(&import->gathered->named_contexts[import->thread], 1);
        *kept = (struct text_block){.context = text_copy(block->context)};
    }
    for (enum pair_kind kind = 0; kind < PAIR_KIND_COUNT; kind++)
        for (size_t i = 0; i < block->by_kind[kind].count; i++) {
            struct counted_pair entry = block->by_kind[kind].items[i];
            struct address_pair pair = {address_of(work, entry.pair.from), address_of(work, entry.pair.to)};
            bool starts_well = kind == PAIR_BRANCH || (pair.from != ADDRESS_OUTSIDE && pair.from <= pair.to);
            uint64_t count = account_for_entry(work, starts_well && pair.to != ADDRESS_OUTSIDE, entry.count);
            if (count && kept)
                vector_push(&kept->by_kind[kind], (struct counted_pair){pair, count});
            else if (count)
                trie_count_pair(work->trie, node, kind, pair, count);
        }
    for (size_t i = 0; i < block->addresses.count; i++) {
        uint64_t address = address_of(work, block->addresses.items[i].address);
        uint64_t count = account_for_entry(work, address != ADDRESS_OUTSIDE, block->addresses.items[i].count);
        if (count)
            trie_count_address(work->trie, address, count);
    }
    return true;
}

static uint32_t binary_of_block(const struct import *import, const struct text_block *block)
{
    bool is_only_binary = wanted_count(import->wanted) == 1;
    if (!block->binary_path && !block->build_id.count)
        return is_only_binary ? 0 : NO_BINARY;
    struct match match =
        wanted_match(import->wanted, block->binary_path ? block->binary_path : "", buffer_bytes(&block->build_id));
    return match_takes_samples(match) ? match.binary : NO_BINARY;
}

// simpleperf writes a block for each binary, so those of other binaries are passed over.
static bool import_blocks(const struct import *import, const text_blocks *blocks, const char *name, struct error *error)
{
    bool found_any = false;
    for (size_t i = 0; i < blocks->count; i++) {
        uint32_t binary = binary_of_block(import, &blocks->items[i]);
        if (binary == NO_BINARY)
            continue;
        found_any = true;
        struct block_import work = {
            .block = &blocks->items[i],
            .program = wanted_program(import->wanted, binary),
            .trie = gathered_trie(import->gathered, binary, import->thread),
            .base = text_base_address(import->options->text_base, facts_of(import, binary)),
            .weight = import->weight,
        };
        if (!import_block(import, &work, error))
            return fail_in(error, "%s:%zu", name, work.block->line);
    }
    if (found_any)
        return true;
    const struct text_block *first = &blocks->items[0];
    if (first->build_id.count)
        fail_for_other_build(import, buffer_bytes(&first->build_id), error);
    else if (first->binary_path)
        error_set(error, "the counts are for %s, which is not a binary of this run", first->binary_path);
    else
        error_set(error, "the counts do not name their binary; add a line '// build_id: HEX' after them");
    return fail_in(error, "%s", name);
}

static bool import_text(const struct import *import, struct bytes contents, const char *name, struct error *error)
{
    text_blocks blocks = {0};
    bool read = text_counts_read(contents, name, &blocks, error) && import_blocks(import, &blocks, name, error);
    text_blocks_free(&blocks);
    return read;
}

bool import_unless_trace(const struct import *import, struct input_stream *stream, bool *is_trace, struct error *error)
{
    struct bytes start;
    if (!input_stream_peek(stream, RECOGNITION_SIZE, &start, error))
        return false;
    const char *name = input_stream_name(stream);
    bool is_counts_file = counts_recognize(start);
    *is_trace = !is_counts_file && !text_counts_recognize(start);
    enum profile_format format;
    if (*is_trace)
        return !profile_format_detect(start, &format) ||
               fail(error,
                    "%s: this is a finished profile, and holds no counts; add profiles up with 'profmill merge', "
                    "or give one alone to 'profmill generate --llvm-sample-profile'",
                    name);
    if (import->options->split.has_pid)
        return fail(error, "%s: counts do not tell processes apart, so --pid cannot apply to them", name);
    struct buffer contents = {0};
    bool read = input_stream_read_all(stream, &contents, error);
    if (read && is_counts_file)
        read = import_counts_file(import, buffer_bytes(&contents), error) || fail_in(error, "%s", name);
    else if (read)
        read = import_text(import, buffer_bytes(&contents), name, error);
    buffer_free(&contents);
    return read;
}
