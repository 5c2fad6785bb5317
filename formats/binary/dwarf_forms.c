#include "formats/binary/dwarf_forms.h"

#include "base/memory.h"
#include "formats/binary/dwarf_codes.h"

// These depend on the unit.
enum { SIZE_ADDRESS = SIZE_INDIRECT + 1, SIZE_OFFSET };

static const struct dwarf_form standard_forms[] = {
    [DW_FORM_ADDR] = {SIZE_ADDRESS, VALUE_ADDRESS},
    [DW_FORM_ADDRX] = {SIZE_ULEB, VALUE_ADDRESS_INDEX},
    [DW_FORM_ADDRX1] = {1, VALUE_ADDRESS_INDEX},
    [DW_FORM_ADDRX2] = {2, VALUE_ADDRESS_INDEX},
    [DW_FORM_ADDRX3] = {3, VALUE_ADDRESS_INDEX},
    [DW_FORM_ADDRX4] = {4, VALUE_ADDRESS_INDEX},
    [DW_FORM_DATA1] = {1, VALUE_CONSTANT},
    [DW_FORM_DATA2] = {2, VALUE_CONSTANT},
    [DW_FORM_DATA4] = {4, VALUE_CONSTANT},
    [DW_FORM_DATA8] = {8, VALUE_CONSTANT},
    [DW_FORM_SDATA] = {SIZE_SLEB, VALUE_CONSTANT},
    [DW_FORM_UDATA] = {SIZE_ULEB, VALUE_CONSTANT},
    [DW_FORM_IMPLICIT_CONST] = {0, VALUE_CONSTANT},
    [DW_FORM_SEC_OFFSET] = {SIZE_OFFSET, VALUE_CONSTANT},
    [DW_FORM_STRING] = {SIZE_STRING, VALUE_INLINE_STRING},
    [DW_FORM_STRP] = {SIZE_OFFSET, VALUE_STRING_OFFSET},
    [DW_FORM_LINE_STRP] = {SIZE_OFFSET, VALUE_LINE_STRING_OFFSET},
    [DW_FORM_STRP_SUP] = {SIZE_OFFSET, VALUE_ALTERNATE_STRING_OFFSET},
    [DW_FORM_STRX] = {SIZE_ULEB, VALUE_STRING_INDEX},
    [DW_FORM_STRX1] = {1, VALUE_STRING_INDEX},
    [DW_FORM_STRX2] = {2, VALUE_STRING_INDEX},
    [DW_FORM_STRX3] = {3, VALUE_STRING_INDEX},
    [DW_FORM_STRX4] = {4, VALUE_STRING_INDEX},
    [DW_FORM_REF1] = {1, VALUE_UNIT_REFERENCE},
    [DW_FORM_REF2] = {2, VALUE_UNIT_REFERENCE},
    [DW_FORM_REF4] = {4, VALUE_UNIT_REFERENCE},
    [DW_FORM_REF8] = {8, VALUE_UNIT_REFERENCE},
    [DW_FORM_REF_UDATA] = {SIZE_ULEB, VALUE_UNIT_REFERENCE},
    [DW_FORM_REF_ADDR] = {SIZE_OFFSET, VALUE_FILE_REFERENCE},
    [DW_FORM_REF_SUP4] = {4, VALUE_ALTERNATE_REFERENCE},
    [DW_FORM_REF_SUP8] = {8, VALUE_ALTERNATE_REFERENCE},
    [DW_FORM_LOCLISTX] = {SIZE_ULEB, VALUE_LIST_INDEX},
    [DW_FORM_RNGLISTX] = {SIZE_ULEB, VALUE_LIST_INDEX},
    [DW_FORM_BLOCK] = {SIZE_BLOCK, VALUE_OTHER},
    [DW_FORM_BLOCK1] = {SIZE_BLOCK1, VALUE_OTHER},
    [DW_FORM_BLOCK2] = {SIZE_BLOCK2, VALUE_OTHER},
    [DW_FORM_BLOCK4] = {SIZE_BLOCK4, VALUE_OTHER},
    [DW_FORM_EXPRLOC] = {SIZE_BLOCK, VALUE_OTHER},
    [DW_FORM_DATA16] = {16, VALUE_OTHER},
    [DW_FORM_FLAG] = {1, VALUE_OTHER},
    [DW_FORM_FLAG_PRESENT] = {0, VALUE_OTHER},
    [DW_FORM_REF_SIG8] = {8, VALUE_OTHER},
    [DW_FORM_INDIRECT] = {SIZE_INDIRECT, VALUE_OTHER},
};

static struct dwarf_form vendor_form(uint64_t code)
{
    switch (code) {
    case DW_FORM_GNU_ADDR_INDEX:
        return standard_forms[DW_FORM_ADDRX];
    case DW_FORM_GNU_STR_INDEX:
        return standard_forms[DW_FORM_STRX];
    case DW_FORM_GNU_STRP_ALT:
        return standard_forms[DW_FORM_STRP_SUP];
    case DW_FORM_GNU_REF_ALT:
        return (struct dwarf_form){SIZE_OFFSET, VALUE_ALTERNATE_REFERENCE};
    case DW_FORM_LLVM_ADDRX_OFFSET:
        return (struct dwarf_form){SIZE_INDEX_AND_OFFSET, VALUE_ADDRESS_INDEX_AND_OFFSET};
    default:
        return (struct dwarf_form){0, VALUE_ABSENT};
    }
}

struct dwarf_form dwarf_form(uint64_t code, struct dwarf_encoding encoding)
{
    struct dwarf_form form = code < COUNT_OF(standard_forms) ? standard_forms[code] : vendor_form(code);
    if (form.size == SIZE_ADDRESS || (code == DW_FORM_REF_ADDR && encoding.version == DWARF_OLDEST_VERSION))
        form.size = encoding.address_size;
    else if (form.size == SIZE_OFFSET)
        form.size = encoding.offset_size;
    return form;
}

static uint64_t read_fixed(struct cursor *cursor, size_t size)
{
    // Copies of a constant size need no call.
    switch (size) {
    case sizeof(uint8_t):
        return cursor_u8(cursor);
    case sizeof(uint16_t):
        return cursor_u16(cursor);
    case sizeof(uint32_t):
        return cursor_u32(cursor);
    case sizeof(uint64_t):
        return cursor_u64(cursor);
    case LARGEST_FIXED_SIZE:
        return cursor_bytes(cursor, size).size;
    default:
        return size ? cursor_unsigned(cursor, size) : 0;
    }
}

uint64_t dwarf_form_read(struct dwarf_form *form, struct dwarf_encoding encoding, struct cursor *cursor)
{
    if (form->size == SIZE_INDIRECT)
        *form = dwarf_form(cursor_uleb(cursor), encoding);
    if (form->value_class == VALUE_ABSENT || form->size == SIZE_INDIRECT) {
        cursor_fail(cursor);
        return 0;
    }
    uint64_t value = cursor->left;
    switch (form->size) {
    case SIZE_ULEB:
        return cursor_uleb(cursor);
    case SIZE_SLEB:
        return (uint64_t)cursor_sleb(cursor);
    case SIZE_STRING:
        cursor_string(cursor);
        return value;
    case SIZE_BLOCK1:
        return cursor_bytes(cursor, cursor_u8(cursor)).size;
    case SIZE_BLOCK2:
        return cursor_bytes(cursor, cursor_u16(cursor)).size;
    case SIZE_BLOCK4:
        return cursor_bytes(cursor, cursor_u32(cursor)).size;
    case SIZE_BLOCK:
        return cursor_bytes(cursor, cursor_uleb(cursor)).size;
    case SIZE_INDEX_AND_OFFSET:
        value = (uint32_t)cursor_uleb(cursor);
        return value | (uint64_t)cursor_u32(cursor) << 32;
    default:
        return read_fixed(cursor, form->size);
    }
}

struct cursor dwarf_contribution(struct cursor *cursor, uint8_t *offset_size)
{
    uint64_t length = cursor_u32(cursor);
    *offset_size = length == UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);
    return cursor_split(cursor, length == UINT32_MAX ? cursor_u64(cursor) : length);
}
