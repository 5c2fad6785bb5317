#include "base/decompressor.h"

#include <limits.h>
#include <lz4frame.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/numbers.h"

enum {
    LZ4_MAGIC = 0x184d2204,
    GZIP_MAGIC = 0x088b1f, // With the byte that names deflate.
    GZIP_MAGIC_MASK = 0xffffff,
    GZIP_WINDOW_BITS = MAX_WBITS + 16, // zlib's way to ask for a gzip header.
};

struct decompressor {
    enum compression compression;
    bool is_between_frames;
    LZ4F_dctx *lz4;
    ZSTD_DCtx *zstd;
    z_stream gzip;
};

// One call of a library: the sizes go in as what is available, and come back as what was used.
struct step {
    const uint8_t *input;
    uint8_t *output;
    size_t input_size, output_size;
    bool ends_frame;
};

enum compression compression_detect(struct bytes start)
{
    struct cursor cursor = cursor_over(start);
    uint32_t magic = cursor_u32(&cursor);
    if (magic == LZ4_MAGIC)
        return COMPRESSION_LZ4;
    // pzstd starts with a skippable frame.
    if (magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
        return COMPRESSION_ZSTD;
    return (magic & GZIP_MAGIC_MASK) == GZIP_MAGIC ? COMPRESSION_GZIP : COMPRESSION_NONE;
}

struct decompressor *decompressor_create(enum compression compression)
{
    struct decompressor *decompressor = allocate_zeroed(struct decompressor, 1);
    decompressor->compression = compression;
    if (compression == COMPRESSION_LZ4 &&
        LZ4F_isError(LZ4F_createDecompressionContext(&decompressor->lz4, LZ4F_VERSION)))
        memory_exhausted();
    if (compression == COMPRESSION_ZSTD)
        decompressor->zstd = memory_require(ZSTD_createDCtx());
    if (compression == COMPRESSION_GZIP && inflateInit2(&decompressor->gzip, GZIP_WINDOW_BITS) != Z_OK)
        memory_exhausted();
    return decompressor;
}

void decompressor_destroy(struct decompressor *decompressor)
{
    if (!decompressor)
        return;
    LZ4F_freeDecompressionContext(decompressor->lz4);
    ZSTD_freeDCtx(decompressor->zstd);
    if (decompressor->compression == COMPRESSION_GZIP)
        inflateEnd(&decompressor->gzip);
    free(decompressor);
}

static bool step_lz4(LZ4F_dctx *context, struct step *step, struct error *error)
{
    size_t result = LZ4F_decompress(context, step->output, &step->output_size, step->input, &step->input_size, NULL);
    step->ends_frame = result == 0;
    return !LZ4F_isError(result) || fail(error, "damaged lz4 data: %s", LZ4F_getErrorName(result));
}

static bool step_zstd(ZSTD_DCtx *context, struct step *step, struct error *error)
{
    ZSTD_inBuffer input = {step->input, step->input_size, 0};
    ZSTD_outBuffer output = {step->output, step->output_size, 0};
    size_t result = ZSTD_decompressStream(context, &output, &input);
    step->input_size = input.pos;
    step->output_size = output.pos;
    step->ends_frame = result == 0;
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return fail(error, "zstd data with a window above 128 MiB, which is the limit; pipe it through "
                           "`zstd -dc --long=31`");
    return !ZSTD_isError(result) || fail(error, "damaged zstd data: %s", ZSTD_getErrorName(result));
}

static bool step_gzip(z_stream *stream, struct step *step, struct error *error)
{
    stream->next_in = step->input;
    stream->avail_in = (uInt)MIN(step->input_size, UINT_MAX);
    stream->next_out = step->output;
    stream->avail_out = (uInt)MIN(step->output_size, UINT_MAX);
    int result = inflate(stream, Z_NO_FLUSH);
    step->input_size = (size_t)(stream->next_in - step->input);
    step->output_size = (size_t)(stream->next_out - step->output);
    step->ends_frame = result == Z_STREAM_END;
    if (step->ends_frame)
        result = inflateReset(stream);
    return result == Z_OK || result == Z_BUF_ERROR ||
           fail(error, "damaged gzip data: %s", stream->msg ? stream->msg : zError(result));
}

static bool take_step(struct decompressor *decompressor, struct step *step, struct error *error)
{
    if (decompressor->compression == COMPRESSION_LZ4)
        return step_lz4(decompressor->lz4, step, error);
    if (decompressor->compression == COMPRESSION_ZSTD)
        return step_zstd(decompressor->zstd, step, error);
    return step_gzip(&decompressor->gzip, step, error);
}

bool decompressor_run(struct decompressor *decompressor, struct cursor *input, void *output, size_t capacity,
                      size_t *produced, struct error *error)
{
    for (*produced = 0; *produced < capacity;) {
        struct step step = {input->at, (uint8_t *)output + *produced, input->left, capacity - *produced, false};
        if (!take_step(decompressor, &step, error))
            return false;
        if (step.input_size || step.output_size)
            decompressor->is_between_frames = step.ends_frame;
        cursor_skip(input, step.input_size);
        *produced += step.output_size;
        if (!input->left && (!step.output_size || step.ends_frame))
            break;
    }
    return true;
}

bool decompressor_is_between_frames(const struct decompressor *decompressor)
{
    return decompressor->is_between_frames;
}
