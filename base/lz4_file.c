#include "base/lz4_file.h"

#include <lz4frame.h>

#include "base/output_file.h"

bool lz4_file_write(const char *path, struct bytes contents, struct error *error)
{
    LZ4F_preferences_t preferences = {.frameInfo = {
                                          .blockSizeID = LZ4F_max256KB,
                                          .blockMode = LZ4F_blockIndependent,
                                          .contentChecksumFlag = LZ4F_contentChecksumEnabled,
                                          .contentSize = contents.size,
                                          .blockChecksumFlag = LZ4F_blockChecksumEnabled,
                                      }};
    size_t capacity = LZ4F_compressFrameBound(contents.size, &preferences);
    uint8_t *frame = allocate(uint8_t, capacity);
    size_t size = LZ4F_compressFrame(frame, capacity, contents.data, contents.size, &preferences);
    bool written = LZ4F_isError(size) ? fail(error, "%s: cannot compress: %s", path, LZ4F_getErrorName(size))
                                      : output_file_write(path, &(struct bytes){frame, size}, 1, error);
    free(frame);
    return written;
}
