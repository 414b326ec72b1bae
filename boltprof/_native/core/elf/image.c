#include "core/elf/image.h"

#include <sys/mman.h>

#include "core/sorted.h"

bool bp_image_add_section(bp_image *image, bp_section header, uint64_t offset, bp_error *error) {
    header.contents = (bp_bytes){0};
    if (header.type != 0 && header.type != BP_SHT_NOBITS && header.size) {
        if (!bp_within(offset, header.size, image->file.size))
            return bp_fail(error, "a section reaches past the end of the file", offset);
        header.contents = (bp_bytes){image->file.data + offset, header.size};
    }
    if ((header.flags & BP_SHF_ALLOC) && !bp_within(header.address, header.size, UINT64_MAX))
        return bp_fail(error, "a section reaches past the last address", offset);

    size_t name_size = strlen(header.name) + 1;
    char *name = BP_RESERVE(&image->sections, image->sections.count + 1) ? malloc(name_size) : NULL;
    if (!name) return bp_no_memory(error);
    header.name = memcpy(name, header.name, name_size);
    image->sections.items[image->sections.count++] = header;
    return true;
}

/* .tbss has an address, but shares it with whatever follows. */
static bool occupies_addresses(const bp_section *section) {
    bool is_tbss = (section->flags & BP_SHF_TLS) && section->type == BP_SHT_NOBITS;
    return (section->flags & BP_SHF_ALLOC) && section->size && !is_tbss;
}

bool bp_image_index_sections(bp_image *image, bp_error *error) {
    typedef struct {
        uint64_t address, index;
    } place;
    BP_VECTOR(place) places = {0};
    bool done = true;
    for (size_t i = 0; done && i < image->sections.count; i++)
        if (occupies_addresses(&image->sections.items[i]))
            done = BP_PUSH(&places, (place){image->sections.items[i].address, i});
    done = done && BP_SORT_BY_ADDRESS(&places);

    /* Of overlapping sections only the first counts, so that an address has one meaning. */
    uint64_t end = 0;
    for (size_t i = 0; done && i < places.count; i++) {
        const bp_section *section = &image->sections.items[places.items[i].index];
        if (section->address < end) continue;
        end = section->address + section->size;
        done = BP_PUSH(&image->loaded, (uint32_t)places.items[i].index);
    }
    BP_FREE(&places);
    return done || bp_no_memory(error);
}

void bp_image_deinit(bp_image *image) {
    for (size_t i = 0; i < image->sections.count; i++) free((char *)image->sections.items[i].name);
    BP_FREE(&image->sections);
    BP_FREE(&image->loaded);
}

const bp_section *bp_section_named(const bp_image *image, const char *name) {
    for (size_t i = 0; i < image->sections.count; i++)
        if (strcmp(image->sections.items[i].name, name) == 0) return &image->sections.items[i];
    return NULL;
}

const bp_section *bp_section_of_type(const bp_image *image, uint32_t type) {
    for (size_t i = 0; i < image->sections.count; i++)
        if (image->sections.items[i].type == type) return &image->sections.items[i];
    return NULL;
}

bool bp_linked_strings(const bp_image *image, const bp_section *section, bp_bytes *strings, bp_error *error) {
    *strings = section->link < image->sections.count ? image->sections.items[section->link].contents : (bp_bytes){0};
    if (!strings->size)
        return bp_fail(error, "a symbol table has no string table", bp_file_offset(image, section->contents.data));
    const uint8_t *last = strings->data + strings->size - 1;
    return *last == 0 || bp_fail(error, "a string table ends inside a name", bp_file_offset(image, last));
}

const bp_section *bp_section_at(const bp_image *image, uint64_t address) {
    size_t low = 0, high = image->loaded.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const bp_section *section = &image->sections.items[image->loaded.items[middle]];
        if (address < section->address) high = middle;
        else if (address - section->address >= section->size) low = middle + 1;
        else return section;
    }
    return NULL;
}

bp_bytes bp_bytes_at(const bp_image *image, uint64_t address) {
    const bp_section *section = bp_section_at(image, address);
    if (!section || !section->contents.size) return (bp_bytes){0};
    size_t offset = address - section->address;
    return (bp_bytes){section->contents.data + offset, section->contents.size - offset};
}

void bp_drop_pages(const bp_image *image) {
    /* Only advice: if the kernel declines, the pages stay and nothing else changes. */
    if (image->mapped) (void)madvise((void *)image->file.data, image->file.size, MADV_DONTNEED);
}

void bp_meter_drop_pages(bp_page_meter *meter) {
    bp_drop_pages(meter->image);
    *meter = (bp_page_meter){.image = meter->image};
}
