/*
 * zlib and zstd streams, told apart by how they begin.
 */
#ifndef MV_SPACE_COMPRESSED_H
#define MV_SPACE_COMPRESSED_H

#include "base/error.h"

/*
 * Expands the stream at `packed`, ignoring whatever follows it. `*sizePtr` is the room in the
 * buffer, and becomes the number of bytes written. Too little room is MV_LIMIT.
 */
bool MvDecompress(const unsigned char *packed, size_t packedSize, unsigned char *buffer,
                  size_t *sizePtr, MvError *errorPtr);

#endif
