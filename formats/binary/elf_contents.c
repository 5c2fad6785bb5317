// The bytes of a section as a reader needs them: inflated and, in a kernel module, relocated.
#include <endian.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/numbers.h"
#include "formats/binary/elf_file.h"
#include "formats/binary/elf_symbols.h"
#include "formats/binary/limits.h"

enum { COMPRESSION_ZLIB = 1, COMPRESSION_ZSTD = 2, HUGE_PAGE = 2 << 20 };

// Memory for more than this many times a section's stored size is touched only as the data proves to need it.
enum { USUAL_INFLATION = 16 };

static const char zdebug_magic[] = {'Z', 'L', 'I', 'B'};

struct compressed {
    uint32_t method;
    uint64_t inflated_size;
    struct bytes stream;
};

static bool is_compressed(const struct elf_section *section, struct compressed *compressed)
{
    struct cursor cursor = cursor_over(section->stored);
    if (section->header.sh_flags & SHF_COMPRESSED) {
        struct cursor header = cursor_split(&cursor, sizeof(Elf64_Chdr));
        compressed->method = (uint32_t)cursor_u64(&header);
        compressed->inflated_size = cursor_u64(&header);
    } else if (section->name[0] && section->name[1] == 'z' && cursor.left >= sizeof zdebug_magic &&
               memcmp(cursor.at, zdebug_magic, sizeof zdebug_magic) == 0) {
        cursor_skip(&cursor, sizeof zdebug_magic);
        compressed->method = COMPRESSION_ZLIB;
        compressed->inflated_size = be64toh(cursor_u64(&cursor));
    } else {
        return false;
    }
    compressed->stream = cursor_bytes(&cursor, cursor.left);
    return true;
}

// Faulting in small pages would add a third to the time of inflating.
static struct bytes allocate_section(size_t size)
{
    if (size < HUGE_PAGE)
        return (struct bytes){allocate(uint8_t, size), size};
    size_t whole_pages = roundup(size, (size_t)HUGE_PAGE);
    uint8_t *bytes = memory_require(aligned_alloc(HUGE_PAGE, whole_pages));
    madvise(bytes, whole_pages, MADV_HUGEPAGE);
    return (struct bytes){bytes, size};
}

static bool inflate_zlib(struct bytes stream, uint8_t *bytes, size_t size)
{
    struct libdeflate_decompressor *decompressor = memory_require(libdeflate_alloc_decompressor());
    enum libdeflate_result result =
        libdeflate_zlib_decompress(decompressor, stream.data, stream.size, bytes, size, NULL);
    libdeflate_free_decompressor(decompressor);
    return result == LIBDEFLATE_SUCCESS;
}

static bool claims_at_most(const struct compressed *compressed, uint64_t inflation)
{
    return compressed->inflated_size <= MIN(compressed->stream.size * inflation, (uint64_t)LARGEST_SECTION_GIB << 30);
}

struct bytes elf_section_reserve(struct elf_section *section)
{
    struct compressed compressed;
    if (!section || section->unpacked.data || !is_compressed(section, &compressed) ||
        !claims_at_most(&compressed, USUAL_INFLATION))
        return (struct bytes){0};
    section->unpacked = allocate_section(compressed.inflated_size);
    return section->unpacked;
}

// Faster than inflating, so it soon runs ahead of the thread that fills it.
void elf_section_fault_in(struct bytes reserved)
{
    for (size_t page = 1; page < reserved.size / HUGE_PAGE; page++)
        madvise((uint8_t *)reserved.data + (page * HUGE_PAGE), HUGE_PAGE, MADV_POPULATE_WRITE);
}

static bool inflate_section(struct elf_section *section, const struct compressed *compressed, struct error *error)
{
    struct bytes stream = compressed->stream;
    uint64_t size = compressed->inflated_size;
    if (compressed->method != COMPRESSION_ZLIB && compressed->method != COMPRESSION_ZSTD)
        return fail(error, "compression method %" PRIu32 " is neither zlib nor zstd", compressed->method);
    if (!claims_at_most(compressed, LARGEST_INFLATION))
        return fail(error, "claims to inflate to %" PRIu64 " bytes; the limit is %d times its size, and %d GiB", size,
                    LARGEST_INFLATION, LARGEST_SECTION_GIB);
    if (!section->unpacked.data)
        section->unpacked = allocate_section(size);
    uint8_t *bytes = (uint8_t *)section->unpacked.data;
    bool is_whole = compressed->method == COMPRESSION_ZLIB
                        ? inflate_zlib(stream, bytes, size)
                        : ZSTD_decompress(bytes, size, stream.data, stream.size) == size;
    return is_whole || fail(error, "the compressed data is damaged");
}

// Debug info needs addresses, and branches their distances. Other kinds only locate variables.
static void apply_x86(uint64_t type, struct cursor place, uint64_t value, uint64_t distance)
{
    if (type == R_X86_64_64 && place.left >= sizeof(uint64_t))
        memcpy((uint8_t *)place.at, &value, sizeof(uint64_t));
    else if (type == R_X86_64_32)
        memcpy((uint8_t *)place.at, &value, sizeof(uint32_t));
    else if (type == R_X86_64_PC32 || type == R_X86_64_PLT32)
        memcpy((uint8_t *)place.at, &distance, sizeof(uint32_t));
}

static void apply_aarch64(uint64_t type, struct cursor place, uint64_t value, uint64_t distance)
{
    enum { BRANCH_DISTANCE = (1 << 26) - 1 };
    uint8_t *bytes = (uint8_t *)place.at;
    if (type == R_AARCH64_ABS64 && place.left >= sizeof(uint64_t)) {
        memcpy(bytes, &value, sizeof(uint64_t));
    } else if (type == R_AARCH64_ABS32) {
        memcpy(bytes, &value, sizeof(uint32_t));
    } else if (type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26) {
        uint32_t word = cursor_u32(&place) | ((distance / sizeof word) & BRANCH_DISTANCE);
        memcpy(bytes, &word, sizeof word);
    }
}

// What the module does not define is at address zero.
static bool relocate(const struct elf_file *file, struct elf_section *section, struct error *error)
{
    if (!section->unpacked.data) {
        section->unpacked = allocate_section(section->stored.size);
        memcpy((uint8_t *)section->unpacked.data, section->stored.data, section->stored.size);
    }
    for (size_t i = 0; i < section->relocations.size / sizeof(Elf64_Rela); i++) {
        Elf64_Rela relocation;
        memcpy(&relocation, section->relocations.data + (i * sizeof relocation), sizeof relocation);
        struct cursor place = cursor_from(section->unpacked, relocation.r_offset);
        if (ELF64_R_SYM(relocation.r_info) >= elf_symbol_count(file) || place.overrun)
            return fail(error, "relocation %zu is damaged", i);
        uint64_t value = elf_symbol_at(file, ELF64_R_SYM(relocation.r_info)).address;
        value += (uint64_t)relocation.r_addend;
        if (place.left >= sizeof(uint32_t))
            (file->machine == EM_X86_64 ? apply_x86 : apply_aarch64)(
                ELF64_R_TYPE(relocation.r_info), place, value, value - section->header.sh_addr - relocation.r_offset);
    }
    return true;
}

static bool unpack(const struct elf_file *file, struct elf_section *section, struct error *error)
{
    struct compressed compressed;
    if (is_compressed(section, &compressed) && !inflate_section(section, &compressed, error))
        return false;
    return !section->relocations.size || relocate(file, section, error);
}

bool elf_section_contents(const struct elf_file *file, struct elf_section *section, struct bytes *contents,
                          struct error *error)
{
    *contents = (struct bytes){0};
    if (!section || !section->stored.size)
        return true;
    if (!section->is_ready && !unpack(file, section, error))
        return fail_in(error, "%s: section %s", file->path, section->name);
    section->is_ready = true;
    *contents = section->unpacked.data ? section->unpacked : section->stored;
    return true;
}
