#include "formats/binary/elf_compression.h"

#include <endian.h>
#include <inttypes.h>
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

#include "base/numbers.h"
#include "formats/binary/limits.h"

enum { COMPRESSION_ZLIB = 1, COMPRESSION_ZSTD = 2 };

// Memory for more than this many times a section's stored size is touched only as the data proves to need it.
enum { USUAL_INFLATION = 16 };

enum { SHARD_SIZE = 1 << 20, STEP_SIZE = 1 << 20, ZLIB_HEADER_SIZE = 2 };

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

static struct bytes allocate_section(size_t size)
{
    return (struct bytes){allocate(uint8_t, size), size};
}

static bool run_libdeflate(__typeof__(libdeflate_zlib_decompress) *decompress, struct bytes stream, uint8_t *bytes,
                           size_t size)
{
    struct libdeflate_decompressor *decompressor = memory_require(libdeflate_alloc_decompressor());
    enum libdeflate_result result = decompress(decompressor, stream.data, stream.size, bytes, size, NULL);
    libdeflate_free_decompressor(decompressor);
    return result == LIBDEFLATE_SUCCESS;
}

static bool inflate_zstd(struct bytes stream, uint8_t *bytes, size_t size)
{
    return ZSTD_decompress(bytes, size, stream.data, stream.size) == size;
}

// ISA-L is about as fast as libdeflate, and can stop on the way. Its sizes have 32 bits.
static bool inflate_in_steps(struct elf_section *section, struct bytes stream)
{
    struct inflate_state state;
    isal_inflate_init(&state);
    state.crc_flag = ISAL_ZLIB;
    state.next_in = (uint8_t *)stream.data;
    state.next_out = (uint8_t *)section->unpacked.data;
    while (state.block_state != ISAL_BLOCK_FINISH) {
        const uint8_t *input = state.next_in;
        const uint8_t *output = state.next_out;
        state.avail_in = (uint32_t)MIN(stream.size - (size_t)(input - stream.data), UINT32_MAX);
        state.avail_out = (uint32_t)MIN(section->unpacked.size - (size_t)(output - section->unpacked.data), STEP_SIZE);
        if (isal_inflate(&state) != ISAL_DECOMP_OK)
            return false;
        section->inflated_so_far = (size_t)(state.next_out - section->unpacked.data);
        if (state.next_in == input && state.next_out == output)
            break;
    }
    return state.block_state == ISAL_BLOCK_FINISH && section->inflated_so_far == section->unpacked.size;
}

static bool claims_at_most(const struct compressed *compressed, uint64_t inflation)
{
    return compressed->inflated_size <= MIN(compressed->stream.size * inflation, (uint64_t)LARGEST_SECTION_GIB << 30);
}

struct bytes elf_section_reserve(struct elf_section *section)
{
    struct compressed compressed;
    if (!section || section->unpacked.data || section->relocations.size || !is_compressed(section, &compressed) ||
        compressed.inflated_size <= STEP_SIZE || !claims_at_most(&compressed, USUAL_INFLATION))
        return (struct bytes){0};
    section->unpacked = allocate_section(compressed.inflated_size);
    section->is_reserved = true;
    return section->unpacked;
}

// Faster than inflating, so it soon runs ahead of the thread that fills it.
void elf_section_fault_in(struct bytes reserved)
{
    enum { HUGE_PAGE = 2 << 20 };
    for (size_t at = HUGE_PAGE - ((uintptr_t)reserved.data % HUGE_PAGE); at + HUGE_PAGE <= reserved.size;
         at += HUGE_PAGE)
        madvise((uint8_t *)reserved.data + at, HUGE_PAGE, MADV_POPULATE_WRITE);
}

// A deflate shard ends in an empty stored block. Other data may look like one, and then the shard fails to inflate.
static size_t deflate_shard_length(struct bytes stream)
{
    static const uint8_t empty_block[] = {0x00, 0x00, 0xff, 0xff};
    const uint8_t *end = stream.data + MIN(stream.size, compressBound(SHARD_SIZE));
    // Looking for the last byte is several times as fast as memmem.
    for (const uint8_t *at = stream.data; (at = memchr(at, UINT8_MAX, (size_t)(end - at)));) {
        size_t length = (size_t)(++at - stream.data);
        if (length >= sizeof empty_block && memcmp(at - sizeof empty_block, empty_block, sizeof empty_block) == 0)
            return length;
    }
    return 0;
}

// Zero if no shard ends.
static size_t shard_length(struct bytes stream, bool is_deflate)
{
    if (is_deflate)
        return deflate_shard_length(stream);
    size_t length = ZSTD_findFrameCompressedSize(stream.data, stream.size);
    return ZSTD_isError(length) ? 0 : length;
}

void elf_section_find_shards(struct elf_section *section)
{
    struct compressed compressed;
    if (!section || section->unpacked.data || !is_compressed(section, &compressed) ||
        compressed.inflated_size <= SHARD_SIZE || !claims_at_most(&compressed, LARGEST_INFLATION))
        return;
    bool is_deflate = compressed.method == COMPRESSION_ZLIB;
    struct cursor cursor = cursor_from(compressed.stream, is_deflate ? ZLIB_HEADER_SIZE : 0);
    for (size_t left = compressed.inflated_size, size = 0; left; left -= size) {
        size = MIN(left, SHARD_SIZE);
        size_t length = size < left ? shard_length((struct bytes){cursor.at, cursor.left}, is_deflate) : cursor.left;
        if (!length) {
            vector_free(&section->shards);
            return;
        }
        struct section_shard shard = {.stream = cursor_bytes(&cursor, length), .size = size, .is_deflate = is_deflate};
        vector_push(&section->shards, shard);
    }
    section->unpacked = allocate_section(compressed.inflated_size);
    for (size_t i = 0; i < section->shards.count; i++)
        section->shards.items[i].target = (uint8_t *)section->unpacked.data + (i * SHARD_SIZE);
}

// libdeflate takes only whole streams, so the shard is given a final block.
static bool inflate_deflate_shard(const struct section_shard *shard)
{
    static const uint8_t final_block[] = {0x03, 0x00};
    size_t length = shard->stream.size + sizeof final_block;
    uint8_t *stream = memcpy(allocate(uint8_t, length), shard->stream.data, shard->stream.size);
    memcpy(stream + shard->stream.size, final_block, sizeof final_block);
    bool is_whole =
        run_libdeflate(libdeflate_deflate_decompress, (struct bytes){stream, length}, shard->target, shard->size);
    free(stream);
    return is_whole;
}

void section_shard_inflate(struct section_shard *shard)
{
    shard->is_whole =
        shard->is_deflate ? inflate_deflate_shard(shard) : inflate_zstd(shard->stream, shard->target, shard->size);
    if (shard->is_whole && shard->is_deflate)
        shard->checksum = libdeflate_adler32(1, shard->target, shard->size);
}

static bool shards_are_whole(const struct elf_section *section, const struct compressed *compressed)
{
    uLong checksum = 1;
    for (size_t i = 0; i < section->shards.count; i++) {
        const struct section_shard *shard = &section->shards.items[i];
        if (!shard->is_whole)
            return false;
        checksum = adler32_combine(checksum, shard->checksum, (z_off_t)shard->size);
    }
    struct cursor trailer = cursor_from(compressed->stream, compressed->stream.size - sizeof(uint32_t));
    return section->shards.count &&
           (compressed->method == COMPRESSION_ZSTD || checksum == be32toh(cursor_u32(&trailer)));
}

static bool inflate_stream(struct elf_section *section, const struct compressed *compressed)
{
    uint8_t *bytes = (uint8_t *)section->unpacked.data;
    if (compressed->method == COMPRESSION_ZSTD)
        return inflate_zstd(compressed->stream, bytes, compressed->inflated_size);
    if (section->is_reserved)
        return inflate_in_steps(section, compressed->stream);
    return run_libdeflate(libdeflate_zlib_decompress, compressed->stream, bytes, compressed->inflated_size);
}

static bool inflate_section(struct elf_section *section, const struct compressed *compressed, struct error *error)
{
    uint64_t size = compressed->inflated_size;
    if (compressed->method != COMPRESSION_ZLIB && compressed->method != COMPRESSION_ZSTD)
        return fail(error, "compression method %" PRIu32 " is neither zlib nor zstd", compressed->method);
    if (!claims_at_most(compressed, LARGEST_INFLATION))
        return fail(error, "claims to inflate to %" PRIu64 " bytes; the limit is %d times its size, and %d GiB", size,
                    LARGEST_INFLATION, LARGEST_SECTION_GIB);
    if (shards_are_whole(section, compressed))
        return true;
    if (!section->unpacked.data)
        section->unpacked = allocate_section(size);
    return inflate_stream(section, compressed) || fail(error, "the compressed data is damaged");
}

bool elf_section_inflate(struct elf_section *section, struct error *error)
{
    struct compressed compressed;
    return !is_compressed(section, &compressed) || inflate_section(section, &compressed, error);
}
