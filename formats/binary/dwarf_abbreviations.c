#include "formats/binary/dwarf_abbreviations.h"

#include <inttypes.h>

#include "base/sort.h"
#include "formats/binary/limits.h"

static uint8_t field_of(uint64_t attribute)
{
    switch (attribute) {
    case DW_AT_NAME:
        return FIELD_NAME;
    case DW_AT_LINKAGE_NAME:
    case DW_AT_MIPS_LINKAGE_NAME:
        return FIELD_LINKAGE_NAME;
    case DW_AT_LOW_PC:
        return FIELD_LOW_ADDRESS;
    case DW_AT_HIGH_PC:
        return FIELD_HIGH_ADDRESS;
    case DW_AT_RANGES:
        return FIELD_RANGES;
    case DW_AT_ABSTRACT_ORIGIN:
    case DW_AT_SPECIFICATION:
        return FIELD_ORIGIN;
    case DW_AT_DECL_LINE:
        return FIELD_FIRST_LINE;
    case DW_AT_CALL_LINE:
        return FIELD_CALL_LINE;
    case DW_AT_CALL_COLUMN:
        return FIELD_CALL_COLUMN;
    case DW_AT_GNU_DISCRIMINATOR:
        return FIELD_DISCRIMINATOR;
    case DW_AT_LANGUAGE:
        return FIELD_LANGUAGE;
    case DW_AT_STMT_LIST:
        return FIELD_LINE_TABLE;
    case DW_AT_COMP_DIR:
        return FIELD_DIRECTORY;
    case DW_AT_DWO_NAME:
    case DW_AT_GNU_DWO_NAME:
        return FIELD_SPLIT_NAME;
    case DW_AT_GNU_DWO_ID:
        return FIELD_SPLIT_ID;
    case DW_AT_ADDR_BASE:
    case DW_AT_GNU_ADDR_BASE:
        return FIELD_ADDRESS_BASE;
    case DW_AT_STR_OFFSETS_BASE:
        return FIELD_STRING_BASE;
    case DW_AT_RNGLISTS_BASE:
        return FIELD_RANGE_LIST_BASE;
    case DW_AT_GNU_RANGES_BASE:
        return FIELD_SPLIT_RANGES_BASE;
    default:
        return FIELD_IGNORED;
    }
}

// Unwanted attributes of fixed size shrink to the gaps between the others.
static struct dwarf_steps compile_steps(struct arena *arena, const struct dwarf_step *attributes, size_t count,
                                        bool wants_fields)
{
    struct dwarf_step kept[MOST_ATTRIBUTES];
    struct dwarf_steps steps = {0};
    for (const struct dwarf_step *attribute = attributes; attribute < attributes + count; attribute++) {
        if (attribute->form.size <= LARGEST_FIXED_SIZE && (!wants_fields || attribute->field == FIELD_IGNORED)) {
            steps.last_gap += attribute->form.size;
            continue;
        }
        kept[steps.count] = *attribute;
        kept[steps.count++].gap = steps.last_gap;
        steps.last_gap = 0;
    }
    steps.items = arena_copy(arena, kept, steps.count * sizeof *kept);
    return steps;
}

static bool read_attributes(struct abbreviation *abbreviation, struct arena *arena, struct cursor *cursor,
                            struct dwarf_encoding encoding, struct error *error)
{
    struct dwarf_step attributes[MOST_ATTRIBUTES];
    size_t count = 0;
    for (;;) {
        uint64_t attribute = cursor_uleb(cursor);
        uint64_t form = cursor_uleb(cursor);
        if (!attribute && !form)
            break;
        struct dwarf_step step = {.form = dwarf_form(form, encoding), .field = field_of(attribute)};
        if (step.form.value_class == VALUE_ABSENT)
            return fail(error, "unknown form 0x%" PRIx64, form);
        if (count == MOST_ATTRIBUTES)
            return fail(error, "an entry has more than %d attributes, which is the limit", MOST_ATTRIBUTES);
        if (form == DW_FORM_IMPLICIT_CONST)
            step.implicit_value = (uint64_t)cursor_sleb(cursor);
        abbreviation->has_code |= step.field == FIELD_LOW_ADDRESS || step.field == FIELD_RANGES;
        attributes[count++] = step;
    }
    abbreviation->skipping = compile_steps(arena, attributes, count, false);
    abbreviation->reading = compile_steps(arena, attributes, count, true);
    return true;
}

static bool has_lower_code(const struct abbreviation *left, const struct abbreviation *right)
{
    return left->code < right->code;
}

DEFINE_SORT(sort_abbreviations, struct abbreviation, has_lower_code)

static void list_plain_sizes(struct abbreviation_table *table)
{
    table->plain_sizes[0] = 1; // The end of a list of children.
    for (unsigned code = 1; code < LEB_MORE; code++) {
        const struct abbreviation *abbreviation = abbreviation_find(table, code);
        if (abbreviation && !is_function_with_code(abbreviation) && !abbreviation->skipping.count &&
            abbreviation->skipping.last_gap < UINT8_MAX)
            table->plain_sizes[code] = (uint8_t)(1 + abbreviation->skipping.last_gap);
    }
}

bool abbreviation_table_read(struct abbreviation_table *table, struct cursor *cursor, struct dwarf_encoding encoding,
                             struct error *error)
{
    for (uint64_t code = 0; cursor->left && (code = cursor_uleb(cursor));) {
        struct abbreviation abbreviation = {.code = code, .tag = (uint32_t)cursor_uleb(cursor)};
        abbreviation.has_children = cursor_u8(cursor);
        if (!read_attributes(&abbreviation, &table->steps, cursor, encoding, error))
            return false;
        vector_push(&table->by_code, abbreviation);
    }
    sort_abbreviations(table->by_code.items, table->by_code.count);
    list_plain_sizes(table);
    return !cursor->overrun || fail(error, "the table runs past the end of the section");
}

void abbreviation_table_free(struct abbreviation_table *table)
{
    vector_free(&table->by_code);
    arena_free(&table->steps);
}

const struct abbreviation *abbreviation_search(const struct abbreviation_table *table, uint64_t code)
{
    const struct abbreviation *items = table->by_code.items;
    PARTITION_POINT(index, table->by_code.count, items[index].code < code);
    return index < table->by_code.count && items[index].code == code ? &items[index] : NULL;
}
