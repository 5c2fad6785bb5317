// Every DWARF reader. The input is the sections of a binary and then those of a .dwo or .dwp file, each as a 16-bit
// size and its bytes, in the order of enum dwarf_section.
#include <assert.h>

#include "formats/binary/dwarf_functions.h"
#include "formats/binary/dwarf_inlines.h"
#include "formats/binary/dwarf_lines.h"
#include "formats/binary/dwarf_split.h"

static const struct address_range code = {1, UINT64_MAX - 1};

// Each gets an allocation of its own, so that reading past its end is noticed.
static void take_sections(struct dwarf_file *file, struct cursor *input)
{
    for (size_t i = 0; i < DWARF_SECTION_COUNT; i++) {
        size_t size = cursor_u16(input);
        struct bytes bytes = cursor_bytes(input, MIN(size, input->left));
        if (bytes.size)
            file->sections[i] =
                (struct bytes){memcpy(allocate(uint8_t, bytes.size), bytes.data, bytes.size), bytes.size};
    }
}

static void free_with_sections(struct dwarf_file *file)
{
    for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
        free((void *)file->sections[i].data);
    dwarf_file_free(file);
}

static void check_spans(const struct dwarf_inlines *inlines, const struct line_table *lines)
{
    for (size_t i = 0; i < inlines->spans.count; i++) {
        const struct dwarf_span *span = &inlines->spans.items[i];
        assert(span->frame < inlines->frames.count && (!i || span[-1].end <= span->start));
        uint64_t end = 0;
        line_table_find(lines, span->start, &(struct line_hint){0}, &end);
        assert(end > span->start);
    }
}

static void read_unit(const struct dwarf_unit *in_binary, const struct dwarf_unit *entries)
{
    struct error error;
    struct line_table lines = {0};
    line_table_read(&lines, in_binary, code, &error);
    struct dwarf_functions found = {0};
    bool is_read = dwarf_functions_read(&found, entries, code, &error);
    for (size_t i = 0; is_read && i < found.functions.count; i++) {
        assert(strlen(found.functions.items[i].description.name) > 0);
        struct dwarf_inlines inlines = {0};
        if (dwarf_inlines_read(&inlines, entries, found.functions.items[i].offset, code, &error))
            check_spans(&inlines, &lines);
        dwarf_inlines_free(&inlines);
    }
    dwarf_functions_free(&found);
    line_table_free(&lines);
}

static void read_split_unit(const struct dwarf_unit *skeleton, const struct dwarf_file *split)
{
    struct error error;
    struct dwarf_file part = {.path = "split"};
    const struct dwarf_unit *entries = NULL;
    if (!split->sections[DWARF_PACKAGE_INDEX].size)
        memcpy(part.sections, split->sections, sizeof part.sections);
    else if (!dwarf_package_select(split, skeleton->split_id, &part, &error))
        return;
    if (dwarf_split_find(&part, skeleton, &entries, &error) && entries)
        read_unit(skeleton, entries);
    dwarf_file_free(&part);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over((struct bytes){data, size});
    struct dwarf_file file = {.path = "input", .alternate = &file};
    struct dwarf_file split = {.path = "split"};
    take_sections(&file, &input);
    take_sections(&split, &input);
    struct error error;
    bool is_read = dwarf_file_list_units(&file, &error);
    for (size_t i = 0; is_read && i < file.tables.count; i++)
        is_read = dwarf_file_read_table(&file, i, &error);
    for (size_t i = 0; is_read && i < file.units.count; i++)
        is_read = dwarf_unit_read_root(file.units.items[i], NULL, &error);
    for (size_t i = 0; is_read && i < file.units.count; i++) {
        const struct dwarf_unit *unit = file.units.items[i];
        if (dwarf_has(&unit->root, FIELD_SPLIT_NAME))
            read_split_unit(unit, &split);
        else
            read_unit(unit, unit);
    }
    free_with_sections(&file);
    free_with_sections(&split);
    return 0;
}
