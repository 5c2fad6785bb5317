#include "formats/binary/dwarf_lines.h"

#include "base/sort.h"
#include "formats/binary/dwarf_codes.h"

enum {
    DW_LNS_EXTENDED,
    DW_LNS_COPY,
    DW_LNS_ADVANCE_PC,
    DW_LNS_ADVANCE_LINE,
    DW_LNS_SET_FILE,
    DW_LNS_SET_COLUMN,
    DW_LNS_NEGATE_STMT,
    DW_LNS_SET_BASIC_BLOCK,
    DW_LNS_CONST_ADD_PC,
    DW_LNS_FIXED_ADVANCE_PC,
};

enum { DW_LNE_END_SEQUENCE = 1, DW_LNE_SET_ADDRESS = 2, DW_LNE_SET_DISCRIMINATOR = 4 };

enum { OPCODE_COUNT = 256, FIRST_VERSION_WITH_BUNDLES = 4 };

struct line_header {
    uint8_t instruction_size, first_special;
    struct bytes operand_counts; // From opcode 1 on.
    // What each special opcode adds.
    uint16_t address_steps[OPCODE_COUNT];
    uint32_t line_steps[OPCODE_COUNT];
};

struct line_machine {
    struct line_table *table;
    struct address_range code;
    uint64_t address, sequence_start;
    size_t first_row;
    struct line_row row;
};

// Leaves the cursor at the program.
static bool read_header(struct line_header *header, struct cursor *cursor, uint8_t offset_size)
{
    uint16_t version = cursor_u16(cursor);
    if (version == DWARF_NEWEST_VERSION)
        cursor_skip(cursor, 2); // The sizes of an address and a segment selector.
    struct cursor fields = cursor_split(cursor, cursor_unsigned(cursor, offset_size));
    header->instruction_size = cursor_u8(&fields);
    cursor_skip(&fields, version >= FIRST_VERSION_WITH_BUNDLES ? 2 : 1); // Operations in a bundle; default_is_stmt.
    int8_t line_base = (int8_t)cursor_u8(&fields);
    uint8_t line_range = cursor_u8(&fields);
    header->first_special = cursor_u8(&fields);
    header->operand_counts = cursor_bytes(&fields, header->first_special - UINT64_C(1));
    if (fields.overrun || !line_range || version < DWARF_OLDEST_VERSION || version > DWARF_NEWEST_VERSION)
        return false;
    for (int opcode = header->first_special; opcode < OPCODE_COUNT; opcode++) {
        int steps = opcode - header->first_special;
        header->address_steps[opcode] = (uint16_t)(steps / line_range * header->instruction_size);
        header->line_steps[opcode] = (uint32_t)(line_base + (steps % line_range));
    }
    return true;
}

// Of the rows at one address, the last counts.
static inline void add_row(struct line_machine *machine)
{
    struct line_table *table = machine->table;
    bool is_first = table->rows.count == machine->first_row;
    if (is_first)
        machine->sequence_start = machine->address;
    machine->row.offset = (uint32_t)(machine->address - machine->sequence_start);
    table->rows.count -= !is_first && vector_last(&table->rows).offset == machine->row.offset;
    vector_push(&table->rows, machine->row);
    machine->row.discriminator = 0;
}

static inline void end_sequence(struct line_machine *machine)
{
    struct line_table *table = machine->table;
    struct line_sequence sequence = {
        .range = {machine->sequence_start, machine->address},
        .first_row = machine->first_row,
        .row_count = table->rows.count - machine->first_row,
    };
    if (sequence.row_count && is_live_range(sequence.range, machine->code))
        vector_push(&table->sequences, sequence);
    else
        table->rows.count = machine->first_row;
    machine->first_row = table->rows.count;
    machine->address = 0;
    machine->row = (struct line_row){.line = 1};
}

static inline void run_extended(struct line_machine *machine, struct cursor operation)
{
    switch (cursor_u8(&operation)) {
    case DW_LNE_END_SEQUENCE:
        end_sequence(machine);
        break;
    case DW_LNE_SET_ADDRESS:
        machine->address = cursor_unsigned(&operation, operation.left);
        break;
    case DW_LNE_SET_DISCRIMINATOR:
        machine->row.discriminator = (uint32_t)cursor_uleb(&operation);
        break;
    }
}

static bool run_program(struct line_machine machine, const struct line_header *header, struct cursor cursor)
{
    while (cursor.left) {
        uint8_t opcode = cursor_u8(&cursor);
        if (opcode >= header->first_special) {
            machine.address += header->address_steps[opcode];
            machine.row.line += header->line_steps[opcode];
            add_row(&machine);
            continue;
        }
        switch (opcode) {
        case DW_LNS_EXTENDED:
            run_extended(&machine, cursor_split(&cursor, cursor_uleb(&cursor)));
            break;
        case DW_LNS_COPY:
            add_row(&machine);
            break;
        case DW_LNS_ADVANCE_PC:
            machine.address += cursor_uleb(&cursor) * header->instruction_size;
            break;
        case DW_LNS_ADVANCE_LINE:
            machine.row.line += (uint32_t)cursor_sleb(&cursor);
            break;
        case DW_LNS_SET_COLUMN:
            machine.row.column = (uint32_t)cursor_uleb(&cursor);
            break;
        case DW_LNS_NEGATE_STMT:
            break;
        case DW_LNS_CONST_ADD_PC:
            machine.address += header->address_steps[OPCODE_COUNT - 1];
            break;
        case DW_LNS_FIXED_ADVANCE_PC:
            machine.address += cursor_u16(&cursor);
            break;
        default:
            for (size_t i = 0; i < header->operand_counts.data[opcode - 1]; i++)
                cursor_uleb(&cursor);
        }
    }
    return !cursor.overrun && machine.first_row == machine.table->rows.count;
}

static bool ends_earlier(const struct line_sequence *left, const struct line_sequence *right)
{
    return left->range.end < right->range.end;
}

DEFINE_SORT(sort_sequences, struct line_sequence, ends_earlier)

bool line_table_read(struct line_table *table, const struct dwarf_unit *unit, struct address_range code,
                     struct error *error)
{
    if (!dwarf_has(&unit->root, FIELD_LINE_TABLE))
        return true;
    uint8_t offset_size = 0;
    struct cursor section = cursor_from(unit->file->sections[DWARF_LINES], dwarf_number(&unit->root, FIELD_LINE_TABLE));
    struct cursor cursor = dwarf_contribution(&section, &offset_size);
    if (!dwarf_unit_spend(unit, cursor.left, error))
        return false;
    struct line_header header;
    struct line_machine machine = {.table = table, .code = code, .row.line = 1};
    if (!read_header(&header, &cursor, offset_size) || !run_program(machine, &header, cursor)) {
        line_table_free(table);
        return dwarf_unit_fail(unit, "its line table is missing or damaged", error);
    }
    sort_sequences(table->sequences.items, table->sequences.count);
    return true;
}

void line_table_free(struct line_table *table)
{
    vector_free(&table->sequences);
    vector_free(&table->rows);
}

struct line_row line_table_find(const struct line_table *table, uint64_t address, struct line_hint *hint, uint64_t *end)
{
    const struct line_sequence *sequences = table->sequences.items;
    PARTITION_POINT_NEAR(index, table->sequences.count, sequences[index].range.end <= address, &hint->sequence);
    *end = index < table->sequences.count ? sequences[index].range.start : UINT64_MAX;
    if (index == table->sequences.count || address < *end)
        return (struct line_row){0};
    const struct line_sequence *sequence = &sequences[index];
    const struct line_row *rows = table->rows.items + sequence->first_row;
    uint64_t offset = address - sequence->range.start;
    PARTITION_POINT_NEAR(next, sequence->row_count, rows[next].offset <= offset, &hint->row);
    *end = next < sequence->row_count ? sequence->range.start + rows[next].offset : sequence->range.end;
    return rows[next - 1];
}
