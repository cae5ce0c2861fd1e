#include "space/compressed.h"

#include "base/cursor.h"

#include <limits.h>
#include <zlib.h>

#ifdef MV_NATIVE
#include <zstd.h>
#include <zstd_errors.h>
#endif

#define ZSTD_FRAME_MAGIC 0xFD2FB528

static bool
Reject(bool tooLong, size_t room, MvError *errorPtr)
{
    if (tooLong) {
        return MvFail(errorPtr, MV_LIMIT, "the compressed data expands past %zu bytes", room);
    }
    return MvFail(errorPtr, MV_FORMAT, "the compressed data is truncated or damaged");
}

#ifdef MV_NATIVE
static bool
ExpandZstd(const unsigned char *packed, size_t packedSize, unsigned char *buffer, size_t *sizePtr,
           MvError *errorPtr)
{
    size_t result = ZSTD_findFrameCompressedSize(packed, packedSize);

    if (!ZSTD_isError(result)) {
        result = ZSTD_decompress(buffer, *sizePtr, packed, result);
    }
    if (ZSTD_isError(result)) {
        return Reject(ZSTD_getErrorCode(result) == ZSTD_error_dstSize_tooSmall, *sizePtr, errorPtr);
    }
    *sizePtr = result;
    return true;
}
#endif

/* zlib's lengths are longs, which on Windows have 32 bits. */
static uLong
ZlibLength(size_t size)
{
    return size < ULONG_MAX ? (uLong)size : ULONG_MAX;
}

bool
MvDecompress(const unsigned char *packed, size_t packedSize, unsigned char *buffer, size_t *sizePtr,
             MvError *errorPtr)
{
    MvCursor cursor = MvCursorOver(packed, packedSize, false);

    if (MvTakeUnsigned(&cursor, sizeof(uint32_t)) == ZSTD_FRAME_MAGIC) {
#ifdef MV_NATIVE
        return ExpandZstd(packed, packedSize, buffer, sizePtr, errorPtr);
#else
        return MvFail(errorPtr, MV_UNSUPPORTED, "zstd data can be read only on Linux");
#endif
    }
    uLong size = ZlibLength(*sizePtr);
    int status = uncompress(buffer, &size, packed, ZlibLength(packedSize));

    if (status != Z_OK) {
        return Reject(status == Z_BUF_ERROR, *sizePtr, errorPtr);
    }
    *sizePtr = size;
    return true;
}
