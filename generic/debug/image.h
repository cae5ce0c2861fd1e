/*
 * The sections of an ELF file that is held in memory. No descriptor stays open.
 */
#ifndef MV_DEBUG_IMAGE_H
#define MV_DEBUG_IMAGE_H

#include "base/cursor.h"
#include "space/space.h"

#include <gelf.h>

typedef struct {
    const char *name;
    GElf_Shdr header;           /* Its address is the link-time one. */
    const unsigned char *bytes; /* As stored; NULL if the file does not hold it. */
    uint64_t size;              /* Once inflated. */
    unsigned compression;       /* An ELFCOMPRESS value, or 0. */
    unsigned char *inflated;
} MvSection;

typedef struct {
    char *path;
    const unsigned char *bytes;
    uint64_t size;
    Elf *elf;
    GElf_Ehdr header;
    bool bigEndian;
    unsigned wordSize;
    MvSection *sections; /* By ELF's index. */
    size_t sectionCount;
    MvCursor buildId; /* Empty if it has none. */
} MvImage;

/* Maps the file and closes it, even on failure. */
MvImage *MvImageOfFile(const char *path, MvFile *filePtr, MvError *errorPtr);
MvImage *MvImageAtPath(const char *path, MvError *errorPtr);

/* Takes over a scratch block, even on failure. */
MvImage *MvImageOfScratch(const char *name, unsigned char *bytes, uint64_t size, MvError *errorPtr);
void MvImageFree(MvImage *imagePtr);

/* The first section of that name that has contents, or NULL. The image may be NULL. */
MvSection *MvFindSection(const MvImage *imagePtr, const char *name);

/* A section's contents, inflated on first use. Empty if it is NULL or damaged. */
MvCursor MvSectionContents(const MvImage *imagePtr, MvSection *sectionPtr);
MvCursor MvNamedSection(const MvImage *imagePtr, const char *name);

/*
 * The separate debug file of an image, by build id or debug link; and the file of shared debug
 * information that dwz made. Each is NULL unless one is found that provably belongs to the image.
 */
MvImage *MvFindDebugImage(const MvImage *imagePtr, const char *sysroot);
MvImage *MvFindSharedImage(const MvImage *imagePtr, const char *sysroot);

#endif
