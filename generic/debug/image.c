#include "debug/image.h"

#include "elf/file.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <zstd.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define MAX_INFLATED_SIZE (UINT64_C(1) << 34)

static void
LoadSection(const MvImage *imagePtr, Elf_Scn *scn, size_t namesIndex, MvSection *sectionPtr)
{
    const GElf_Shdr *headerPtr = gelf_getshdr(scn, &sectionPtr->header);
    MvCursor file = MvCursorOver(imagePtr->bytes, imagePtr->size, false);
    GElf_Chdr compression;

    sectionPtr->name = "";
    if (headerPtr == NULL) {
        return;
    }
    const char *name = elf_strptr(imagePtr->elf, namesIndex, headerPtr->sh_name);

    sectionPtr->name = name == NULL ? "" : name;
    if (headerPtr->sh_type == SHT_NOBITS || headerPtr->sh_type == SHT_NULL) {
        return;
    }
    MvTakeBytes(&file, headerPtr->sh_offset);
    sectionPtr->bytes = MvTakeBytes(&file, headerPtr->sh_size);
    sectionPtr->size = file.failed ? 0 : headerPtr->sh_size;
    if (!file.failed && (headerPtr->sh_flags & SHF_COMPRESSED) &&
        gelf_getchdr(scn, &compression) != NULL) {
        sectionPtr->compression = compression.ch_type;
        sectionPtr->size = compression.ch_size;
    }
}

static bool
TakeBuildId(void *data, const char *owner, unsigned type, MvCursor contents, MvError *errorPtr)
{
    (void)errorPtr;
    if (type == NT_GNU_BUILD_ID && strcmp(owner, "GNU") == 0) {
        *(MvCursor *)data = contents;
    }
    return true;
}

static bool
LoadSections(MvImage *imagePtr, MvError *errorPtr)
{
    size_t count, namesIndex;

    elf_version(EV_CURRENT);
    imagePtr->elf = elf_memory((char *)imagePtr->bytes, imagePtr->size);
    if (gelf_getehdr(imagePtr->elf, &imagePtr->header) == NULL ||
        elf_getshdrnum(imagePtr->elf, &count) != 0 ||
        elf_getshdrstrndx(imagePtr->elf, &namesIndex) != 0) {
        return MvFail(errorPtr, MV_FORMAT, "\"%s\" is not a sound ELF file", imagePtr->path);
    }
    imagePtr->bigEndian = imagePtr->header.e_ident[EI_DATA] == ELFDATA2MSB;
    imagePtr->wordSize = imagePtr->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    imagePtr->sections = calloc(count + 1, sizeof(MvSection));
    if (imagePtr->sections == NULL) {
        return MvFailMemory(errorPtr);
    }
    imagePtr->sectionCount = count;
    for (size_t i = 0; i < count; i++) {
        LoadSection(imagePtr, elf_getscn(imagePtr->elf, i), namesIndex, &imagePtr->sections[i]);
    }
    return MvEachNote(MvNamedSection(imagePtr, ".note.gnu.build-id"), TakeBuildId,
                      &imagePtr->buildId, errorPtr);
}

MvImage *
MvImageOfScratch(const char *name, unsigned char *bytes, uint64_t size, MvError *errorPtr)
{
    MvImage *imagePtr = calloc(1, sizeof *imagePtr);

    if (imagePtr == NULL) {
        MvScratchFree(bytes, size);
        (void)MvFailMemory(errorPtr);
        return NULL;
    }
    *imagePtr = (MvImage){.path = strdup(name), .bytes = bytes, .size = size};
    if (imagePtr->path == NULL ? MvFailMemory(errorPtr) : LoadSections(imagePtr, errorPtr)) {
        return imagePtr;
    }
    MvImageFree(imagePtr);
    return NULL;
}

MvImage *
MvImageOfFile(const char *path, MvFile *filePtr, MvError *errorPtr)
{
    uint64_t size = filePtr->size;
    const unsigned char *bytes = MvFileMap(filePtr);

    MvFileClose(filePtr);
    if (bytes == NULL) {
        MvSetError(errorPtr, MV_FORMAT, "\"%s\" is empty, or cannot be mapped", path);
        return NULL;
    }
    return MvImageOfScratch(path, (unsigned char *)bytes, size, errorPtr);
}

MvImage *
MvImageAtPath(const char *path, MvError *errorPtr)
{
    MvFile file;

    return MvFileOpen(path, &file, errorPtr) ? MvImageOfFile(path, &file, errorPtr) : NULL;
}

void
MvImageFree(MvImage *imagePtr)
{
    if (imagePtr == NULL) {
        return;
    }
    for (size_t i = 0; i < imagePtr->sectionCount; i++) {
        if (imagePtr->sections[i].inflated != NULL) {
            MvScratchFree(imagePtr->sections[i].inflated, imagePtr->sections[i].size);
        }
    }
    elf_end(imagePtr->elf);
    MvFileUnmap(imagePtr->bytes, imagePtr->size);
    free(imagePtr->sections);
    free(imagePtr->path);
    free(imagePtr);
}

MvSection *
MvFindSection(const MvImage *imagePtr, const char *name)
{
    for (size_t i = 0; imagePtr != NULL && i < imagePtr->sectionCount; i++) {
        if (imagePtr->sections[i].bytes != NULL && strcmp(imagePtr->sections[i].name, name) == 0) {
            return &imagePtr->sections[i];
        }
    }
    return NULL;
}

static bool
Decompress(unsigned compression, MvCursor input, unsigned char *output, size_t size)
{
    if (compression == ELFCOMPRESS_ZSTD) {
        return ZSTD_decompress(output, size, input.next, input.left) == size;
    }
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool ok = compression == ELFCOMPRESS_ZLIB && inflater != NULL &&
              libdeflate_zlib_decompress(inflater, input.next, input.left, output, size, NULL) ==
                  LIBDEFLATE_SUCCESS;

    libdeflate_free_decompressor(inflater);
    return ok;
}

/* A section that will not inflate is left without contents. */
static void
Inflate(const MvImage *imagePtr, MvSection *sectionPtr)
{
    MvCursor input = MvCursorOver(sectionPtr->bytes, sectionPtr->header.sh_size, false);
    uint64_t size = sectionPtr->size;
    unsigned char *output = size > 0 && size <= MAX_INFLATED_SIZE ? MvScratchAlloc(size) : NULL;

    MvTakeBytes(&input, imagePtr->wordSize == 8 ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr));
    if (output != NULL && Decompress(sectionPtr->compression, input, output, size)) {
        sectionPtr->inflated = output;
        return;
    }
    if (output != NULL) {
        MvScratchFree(output, size);
    }
    sectionPtr->bytes = NULL;
}

MvCursor
MvSectionContents(const MvImage *imagePtr, MvSection *sectionPtr)
{
    if (sectionPtr != NULL && sectionPtr->bytes != NULL && sectionPtr->compression != 0 &&
        sectionPtr->inflated == NULL) {
        Inflate(imagePtr, sectionPtr);
    }
    if (sectionPtr == NULL || sectionPtr->bytes == NULL) {
        return (MvCursor){0};
    }
    return MvCursorOver(sectionPtr->inflated != NULL ? sectionPtr->inflated : sectionPtr->bytes,
                        sectionPtr->size, imagePtr->bigEndian);
}

MvCursor
MvNamedSection(const MvImage *imagePtr, const char *name)
{
    return MvSectionContents(imagePtr, MvFindSection(imagePtr, name));
}
