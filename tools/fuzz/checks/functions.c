/* What must hold of any function table that builds. */
#include "fuzz.h"

static void check_names(const bp_function_table *table, uint32_t index, bp_page_meter *meter) {
    bp_u8_vector spelling = {0}, again = {0};
    bp_own_names walk = {.address = table->functions.items[index].address};
    size_t count = 0;
    for (const bp_name *name; (name = bp_next_own_name(&table->names, &walk)); count++) {
        REQUIRE(name->file == BP_NONE || name->file < table->names.files.count);
        for (int with_file = 0; with_file <= (name->file_number != 0); with_file++) {
            REQUIRE(bp_spell_name(&table->names, name, with_file, meter, &spelling));
            bp_bytes text = {copy_exactly(spelling.items, spelling.count), spelling.count};
            bool own;
            uint32_t linked = bp_function_linked(table, text, meter, &own);
            REQUIRE(linked == BP_NONE || linked < table->functions.count);

            /* Two symbols may bear one name, so the one that is found need only be spelt the same. */
            const bp_name *found = bp_names_find(&table->names, text, meter);
            REQUIRE(found && bp_spell_name(&table->names, found, false, meter, &again));
            if (!same_bytes(&spelling, &again))
                REQUIRE(found->file_number && bp_spell_name(&table->names, found, true, meter, &again));
            REQUIRE(same_bytes(&spelling, &again));
            free((void *)text.data);
        }
    }
    REQUIRE(count > 0);
    BP_FREE(&spelling);
    BP_FREE(&again);
}

static void check_table(const bp_function_table *table) {
    bp_page_meter meter = {.image = &table->image};
    for (uint32_t i = 0; i < table->functions.count; i++) {
        const bp_function *function = &table->functions.items[i];
        size_t in_file = bp_bytes_at(&table->image, function->address).size;
        REQUIRE(i == 0 || function[-1].address < function->address);
        REQUIRE(function->size <= in_file && function->max_size <= in_file);
        REQUIRE(bp_function_entered_at(table, function->address) == i);
        REQUIRE(function->size == 0 || bp_function_containing(table, function->address) == i);
        check_names(table, i, &meter);
    }
    for (size_t i = 0; i < table->symbol_entries.count; i++) {
        REQUIRE(i == 0 || table->symbol_entries.items[i - 1] <= table->symbol_entries.items[i]);
        REQUIRE(bp_function_entered_at(table, table->symbol_entries.items[i]) < table->functions.count);
    }
    for (size_t i = 0; i < table->objects.count; i++) {
        uint64_t address = table->objects.items[i].address;
        bp_extent object;
        REQUIRE(bp_object_containing(table, address, &object) && object.address == address);
    }
}

/* Code stays where it is, because x86's filter looks past a function's ends as far as the file goes. */
static bool is_copied(const bp_section *section) {
    return section->contents.size && !(section->flags & BP_SHF_EXECINSTR);
}

void check_binary(bp_function_table *table, scan_choices choices) {
    /* With a block for each section, ASan sees a read that strays into the next one. */
    bp_section *sections = table->image.sections.items;
    size_t count = table->image.sections.count;
    for (size_t i = 0; i < count; i++)
        if (is_copied(&sections[i]))
            sections[i].contents.data = copy_exactly(sections[i].contents.data, sections[i].contents.size);

    bp_error error = {0};
    REQUIRE(bp_image_index_sections(&table->image, &error));
    if (bp_function_table_build(table, &error)) {
        check_table(table);
        check_code(table, choices);
    } else {
        REQUIRE(error.cause && error.cause != bp_out_of_memory);
    }
    for (size_t i = 0; i < count; i++)
        if (is_copied(&sections[i])) free((void *)sections[i].contents.data);
    bp_function_table_deinit(table);
}
