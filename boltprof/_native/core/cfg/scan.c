/* The pass over all code and relocations: who points into the middle of a function, and where the tables are. */
#include "core/arch/architecture.h"
#include "core/cfg/jump_tables.h"
#include "core/cfg/survey.h"

/* False for data and for most function starts. Anything else is sorted out when the findings are settled. */
static inline bool may_be_inner_address(const bp_code *code, uint64_t address) {
    uint64_t offset = address - code->text_start;
    if (offset >= code->text_size) return false;
    if (offset % 16 == 0 && bp_text_bit(&code->function_starts, offset, false)) return false;
    uint32_t function = bp_function_before(code->table, address);
    return function != BP_NONE && bp_function_of(code, function)->address != address;
}

static bool refer(bp_findings *findings, uint64_t target, uint64_t source, bp_reference_kind kind) {
    return BP_PUSH(&findings->references, (bp_reference){target, source, kind});
}

static bool refer_if_inner(const bp_code *code, bp_findings *findings, uint64_t target, uint64_t source,
                           bp_reference_kind kind) {
    return !may_be_inner_address(code, target) || refer(findings, target, source, kind);
}

static bool add_table(bp_findings *findings, const bp_body *body, uint64_t address, bool relative) {
    return BP_PUSH(&findings->tables,
                   (bp_jump_table){.address = address, .owner = body->function, .relative = relative});
}

/* All that BOLT takes from a function that it does not decode for itself. */
static bool scan_outgoing_branches(const bp_body *body, bp_findings *findings) {
    const bp_code *code = body->code;
    for (size_t n = 0; n < body->notable.count; n++) {
        const bp_instruction *instruction = &body->instructions.items[body->notable.items[n]];
        uint64_t target = bp_target_of(body, instruction);
        if (!bp_flows(instruction, BP_DIRECT_FLOWS) || bp_body_holds(body, target)) continue;
        bool is_short = code->has_relocations && code->architecture->is_short_branch &&
                        code->architecture->is_short_branch(body, instruction);
        if (!(is_short ? refer(findings, target, body->function, BP_REFERENCE_SCANNED_SHORT)
                       : refer_if_inner(code, findings, target, body->function, BP_REFERENCE_SCANNED)))
            return false;
    }
    return true;
}

static bool scan_address(const bp_body *body, uint64_t address, bp_findings *findings) {
    const bp_code *code = body->code;
    if (bp_body_holds(body, address))
        return address == body->address || refer(findings, address, 0, BP_REFERENCE_OWN_ADDRESS);
    if (may_be_inner_address(code, address)) return refer(findings, address, body->function, BP_REFERENCE_BRANCH);
    /* With relocations, a table counts even if no jump is seen to use it. */
    bool is_table = code->has_relocations && bp_is_relative_data(code, address) &&
                    bp_table_kind_at(code, body->function, address) == BP_RELATIVE_TABLE;
    return !is_table || add_table(findings, body, address, true);
}

static bool scan_jump(const bp_body *body, const bp_indirect_jump *jump, bp_findings *findings) {
    if (jump->kind == BP_JUMP_TABLE) return add_table(findings, body, jump->address, jump->relative);
    if (jump->kind != BP_JUMP_FIXED) return true;
    bp_reference_kind kind = bp_body_holds(body, jump->address) ? BP_REFERENCE_ENTRY : BP_REFERENCE_BRANCH;
    return refer_if_inner(body->code, findings, jump->address, body->function, kind);
}

/* Each byte is built in a register: reading it back would wait for the last store. */
static void mark_starts(const bp_instruction *instructions, size_t count, uint8_t *starts) {
    uint32_t byte = 0, bits = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t offset = instructions[i].offset;
        bits = (bits & -(uint32_t)(offset / 8 == byte)) | 1u << offset % 8;
        starts[byte = offset / 8] = (uint8_t)bits;
    }
}

static bool scan_selected(bp_code *code, bp_body *body, bp_findings *findings) {
    uint8_t *obstacle = &code->obstacles[body->function];
    uint8_t *starts = code->instruction_starts.items + code->first_start_byte.items[body->function];
    mark_starts(body->instructions.items, body->instructions.count, starts);
    if (!bp_classify_branches(body)) return false;
    size_t references = findings->references.count, tables = findings->tables.count;
    for (size_t n = 0; n < body->notable.count; n++) {
        const bp_instruction *instruction = &body->instructions.items[body->notable.items[n]];
        uint64_t target = bp_target_of(body, instruction);
        bool scanned = true;
        if (instruction->flow == BP_FLOW_UNSUPPORTED) {
            *obstacle = BP_OBSTACLE_UNSUPPORTED_BRANCH;
            scanned = refer(findings, target, 0, BP_REFERENCE_UNSUPPORTED);
        } else if (instruction->flow == BP_FLOW_REENCODED) { /* too rare to look for beforehand */
            *obstacle = BP_OBSTACLE_REENCODED;
            findings->references.count = references;
            findings->tables.count = tables;
            return bp_decode_body(body, code, body->function) && scan_outgoing_branches(body, findings);
        } else if (!bp_flows(instruction, BP_DIRECT_FLOWS)) {
            scanned = !instruction->pc_relative || scan_address(body, target, findings);
        } else if (!bp_body_holds(body, target)) {
            scanned = refer_if_inner(code, findings, target, body->function, BP_REFERENCE_BRANCH);
        } else if (!bp_starts_instruction(code, body->function, target - body->address)) {
            *obstacle = BP_OBSTACLE_BAD_TARGET;
        }
        if (!scanned) return false;
    }
    for (size_t j = 0; j < body->jumps.count; j++)
        if (!scan_jump(body, &body->jumps.items[j], findings)) return false;
    return true;
}

/* This overwrites the body's instructions. */
static void check_padding(bp_code *code, bp_body *body) {
    const bp_function *function = bp_function_of(code, body->function);
    bp_bytes padding = {body->bytes.data + function->size, function->max_size - function->size};
    if (code->has_relocations && function->size < function->max_size &&
        !code->architecture->padding_is_valid(body, padding))
        code->obstacles[body->function] = BP_OBSTACLE_BAD_PADDING;
}

static bool may_enter_others(const bp_code *code, uint32_t index) {
    const bp_function *function = bp_function_of(code, index);
    if (code->obstacles[index] == BP_OBSTACLE_PSEUDO || function->size == 0) return false;
    bp_bytes bytes = bp_bytes_at(&code->table->image, function->address);
    if (bytes.size > function->max_size) bytes.size = function->max_size;
    return !code->architecture->may_enter_others ||
           code->architecture->may_enter_others(code, function->address, bytes, function->size);
}

static bool scan_function(bp_code *code, uint32_t function, bp_body *body, bp_findings *findings) {
    uint8_t *obstacle = &code->obstacles[function];
    if (*obstacle != BP_OBSTACLE_NONE && !may_enter_others(code, function)) return true;
    if (!bp_decode_body(body, code, function)) return false;
    if (*obstacle == BP_OBSTACLE_NONE && body->undecodable) *obstacle = BP_OBSTACLE_UNDECODABLE;
    if (*obstacle == BP_OBSTACLE_NONE && body->instructions.count == 0) *obstacle = BP_OBSTACLE_EMPTY;
    return *obstacle == BP_OBSTACLE_NONE ? scan_selected(code, body, findings) : scan_outgoing_branches(body, findings);
}

static bool is_next(const bp_surveyor *surveyor, uint32_t function) {
    return surveyor->next < surveyor->request->count && surveyor->request->functions[surveyor->next] == function;
}

/* Of a function that was just scanned. It may be asked for several times. */
static bool survey_early(bp_surveyor *surveyor, uint32_t function, bool may_be_isolated) {
    if (!may_be_isolated) bp_clear_cfg(&surveyor->cfg);
    else if (!bp_build_isolated_cfg(&surveyor->cfg)) return false;
    while (is_next(surveyor, function))
        if (!bp_survey_next(surveyor)) return false;
    return true;
}

bool bp_scan_and_survey(bp_code *code, uint32_t first, uint32_t end, bp_findings *findings,
                        const bp_survey_request *request, bp_survey *survey) {
    bp_surveyor surveyor;
    bp_body *body = &surveyor.cfg.body;
    bool done = bp_surveyor_init(&surveyor, code, request, survey);
    for (uint32_t function = first; done && function < end; function++) {
        size_t tables = findings->tables.count;
        done = scan_function(code, function, body, findings);
        bool is_sound = done && code->obstacles[function] == BP_OBSTACLE_NONE;
        if (done && is_next(&surveyor, function))
            done = survey_early(&surveyor, function, is_sound && findings->tables.count == tables);
        if (is_sound) check_padding(code, body);
    }
    bp_surveyor_deinit(&surveyor);
    bp_drop_pages(&code->table->image);
    return done;
}

bool bp_scan(bp_code *code, uint32_t first, uint32_t end, bp_findings *findings) {
    return bp_scan_and_survey(code, first, end, findings, &(bp_survey_request){0}, NULL);
}

static bool scan_absolute_relocation(const bp_code *code, const bp_section *table, const bp_relocation *relocation,
                                     bool in_code, bp_findings *findings) {
    bp_relocation_symbol symbol = bp_symbol_of(&code->table->image, table, relocation);
    uint64_t target = symbol.value + (uint64_t)relocation->addend;
    if (!symbol.defined || !may_be_inner_address(code, target)) return true;
    uint32_t function = bp_function_before(code->table, target);
    /* Arithmetic on another symbol's address only seems to point here. */
    if (!symbol.is_section && bp_function_before(code->table, symbol.value) != function) return true;
    if (symbol.is_section &&
        bp_section_at(&code->table->image, symbol.value) != bp_section_at(&code->table->image, target))
        return true;
    if (!in_code) return refer(findings, target, relocation->place, BP_REFERENCE_POINTER);
    bool own = bp_function_before(code->table, relocation->place) == function;
    bp_reference_kind own_kind = code->architecture->trusts_relocations ? BP_REFERENCE_LABEL : BP_REFERENCE_OWN_ADDRESS;
    return refer(findings, target, 0, own ? own_kind : BP_REFERENCE_ENTRY);
}

/* Release 16 cannot read them, and so falls back on the static ones. */
static bool has_packed_relocations(const bp_image *image) {
    for (size_t s = 0; s < image->sections.count; s++)
        if (image->sections.items[s].type == BP_SHT_RELR) return true;
    return false;
}

bool bp_scan_relocations(const bp_code *code, bp_findings *findings) {
    const bp_image *image = &code->table->image;
    bool only_static = image->fixed_address ||
                       (bp_releases[code->release].ignores_packed_relocations && has_packed_relocations(image));
    for (size_t s = 0; s < image->sections.count; s++) {
        const bp_section *table = &image->sections.items[s];
        /* In a PIE, BOLT may read each absolute address's dynamic relocation in place of the static one. */
        bool read_static = code->has_relocations && (only_static || code->architecture->trusts_relocations);
        const bp_section *section = read_static ? bp_relocated_section(image, table) : NULL;
        if (!section && !bp_holds_dynamic_relocations(table)) continue;
        for (size_t i = 0; i < bp_relocation_count(table); i++) {
            bp_relocation relocation = bp_next_relocation(image, table, i);
            bool scanned = true;
            if (section && code->architecture->classify_relocation(relocation.type) == BP_ABSOLUTE_RELOCATION)
                scanned =
                    scan_absolute_relocation(code, table, &relocation, section->flags & BP_SHF_EXECINSTR, findings);
            else if (!section && relocation.type == code->architecture->load_address_relocation)
                scanned = refer_if_inner(code, findings, (uint64_t)relocation.addend, 0, BP_REFERENCE_DYNAMIC);
            if (!scanned) return false;
        }
    }
    return true;
}
