#include "core/samples/addresses.h"

#include "core/arch/architecture.h"
#include "core/sorted.h"

enum { LONGEST_INSTRUCTION = 16 };

typedef struct {
    bp_instruction_vector here;
    bp_body body; /* of the last function that had a return */
} return_finder;

/* It decodes on the spot, which needs no CFG. Only a return is then checked to be where an instruction starts. */
static bool find_return(const bp_code *code, uint64_t address, return_finder *finder, bp_u64_vector *returns) {
    bp_code_place place = bp_code_place_of(code->table, address);
    if (place.function == BP_NONE) return true;
    bp_bytes bytes = bp_bytes_at(&code->table->image, address);
    if (bytes.size > LONGEST_INSTRUCTION) bytes.size = LONGEST_INSTRUCTION;
    size_t position = finder->here.count = 0;
    if (!code->architecture->sweep(bytes, &position, &finder->here)) return false;
    if (!finder->here.count || finder->here.items[0].flow != BP_FLOW_RETURN) return true;
    if (code->obstacles[place.function] == BP_OBSTACLE_NONE) {
        bp_body *body = &finder->body;
        if (body->function != place.function && !bp_decode_body(body, code, place.function)) return false;
        if (bp_instruction_at(body, 0, (uint32_t)body->instructions.count, place.offset) == BP_NONE) return true;
    }
    return BP_PUSH(returns, address);
}

bool bp_mark_returns(const bp_code *code, bp_run *runs, size_t count) {
    bp_u64_vector sources = {0}, returns = {0};
    return_finder finder = {.body.function = BP_NONE};
    bool done = true;
    for (size_t i = 0; done && i < count; i++)
        if (runs[i].source && runs[i].source < BP_ADDRESS_NO_BRANCH)
            done = runs[i].flags & BP_RUN_FROM_RETURN ? BP_PUSH(&returns, runs[i].source)
                                                      : BP_PUSH(&sources, runs[i].source);
    done = done && BP_SORT_BY_ADDRESS(&sources);
    for (size_t i = 0; done && i < sources.count; i++)
        if (i == 0 || sources.items[i] != sources.items[i - 1])
            done = find_return(code, sources.items[i], &finder, &returns);
    done = done && BP_SORT_BY_ADDRESS(&returns);
    for (size_t i = 0; done && i < count; i++) {
        size_t at = BP_LOWER_BOUND(&returns, runs[i].source);
        if (at < returns.count && returns.items[at] == runs[i].source) runs[i].flags |= BP_RUN_FROM_RETURN;
    }
    BP_FREE(&sources);
    BP_FREE(&returns);
    BP_FREE(&finder.here);
    bp_body_deinit(&finder.body);
    return done;
}

static bool owns_padding(const bp_code *code, uint32_t index, bp_body *body) {
    const bp_function *function = bp_function_of(code, index);
    bp_bytes bytes = bp_bytes_at(&code->table->image, function->address);
    if (code->obstacles[index] != BP_OBSTACLE_NONE || bytes.size < function->max_size) return true;
    body->code = code, body->function = index, body->address = function->address;
    body->bytes = (bp_bytes){bytes.data, function->size};
    bp_bytes padding = {bytes.data + function->size, function->max_size - function->size};
    return code->architecture->padding_is_valid(body, padding);
}

bool bp_disown_padding(const bp_code *code, uint64_t *addresses, size_t count) {
    enum { UNCHECKED, OWNED, FOREIGN };
    uint8_t *paddings = calloc(code->table->functions.count + 1, 1);
    if (!paddings) return false;
    bp_body body = {0};
    for (size_t i = 0; i < count; i++) {
        bp_code_place place = bp_code_place_of(code->table, addresses[i]);
        if (place.function == BP_NONE || place.offset < bp_function_of(code, place.function)->size) continue;
        uint8_t *padding = &paddings[place.function];
        if (*padding == UNCHECKED) *padding = owns_padding(code, place.function, &body) ? OWNED : FOREIGN;
        if (*padding == FOREIGN) addresses[i] = BP_ADDRESS_OUTSIDE;
    }
    bp_body_deinit(&body);
    free(paddings);
    return true;
}
