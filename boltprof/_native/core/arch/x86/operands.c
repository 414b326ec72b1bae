/* Builds LLVM's MC operands by following an instruction's recipe. */
#include "core/arch/x86/decode.h"

static inline void add_register(bp_operands *operands, unsigned number) {
    operands->items[operands->count++] = (bp_operand){.value = number, .is_register = true};
}

static inline void add_number(bp_operands *operands, int64_t value, unsigned position, unsigned width) {
    operands->items[operands->count++] = (bp_operand){value, false, (uint8_t)position, (uint8_t)width};
}

static unsigned register_index(const x86_fields *fields, x86_step step) {
    switch (step.source) {
    case X86_FROM_REG: return (fields->modrm >> 3 & 7) | fields->reg_high;
    case X86_FROM_RM:
        return (fields->modrm & 7) + fields->base_high + (step.argument > X86_BANK_GPR64 ? fields->vector_rm_high : 0);
    case X86_FROM_VVVV: return fields->vvvv;
    case X86_FROM_MASK: return fields->mask;
    case X86_FROM_OPCODE_BYTE: return (fields->opcode_byte & 7) | fields->base_high;
    default: return fields->bytes[fields->immediate_at] >> 4;
    }
}

static bool add_memory(const x86_fields *fields, x86_step step, bp_operands *operands) {
    x86_bank bank = fields->short_addresses ? X86_BANK_GPR32 : X86_BANK_GPR64;
    unsigned base_bits = (fields->has_sib ? fields->sib : fields->modrm) & 7;
    unsigned base = 0, index = 0, scale = 1u << (fields->sib >> 6);
    bool has_base = fields->modrm >= 0x40 || fields->displacement_size == 0;
    if (fields->rip_relative) base = fields->short_addresses ? BP_X86_REG_EIP : BP_X86_REG_RIP;
    else if (has_base) base = bp_x86_bank_register(bank, base_bits | fields->base_high);

    unsigned index_bits = (fields->sib >> 3 & 7) | fields->index_high;
    if (!fields->has_sib) {
        if (step.source != X86_FROM_MEMORY) return false;
    } else if (step.source == X86_FROM_VECTOR_MEMORY) {
        index = bp_x86_bank_register(step.argument, index_bits + (fields->vvvv & 16));
        if (!index) return false;
    } else if (index_bits != 4) {
        index = bp_x86_bank_register(bank, index_bits);
    } else if (step.source == X86_FROM_MEMORY && (scale != 1 || (base && (base_bits != 4 || fields->base_high > 8)))) {
        /* A shorter encoding says the same, so LLVM marks this one with an index that is always zero. */
        index = fields->short_addresses ? BP_X86_REG_EIZ : BP_X86_REG_RIZ;
    }

    unsigned width = fields->displacement_size;
    int64_t displacement = width ? x86_load_signed(fields->bytes + fields->displacement_at, width) : 0;
    operands->memory = (int8_t)operands->count;
    add_register(operands, base);
    add_number(operands, scale, 0, 0);
    add_register(operands, index);
    add_number(operands, width == 1 ? displacement * step.scale : displacement, width ? fields->displacement_at : 0,
               width);
    add_register(operands, fields->segment);
    return true;
}

bool bp_x86_build_operands(const x86_fields *fields, bp_operands *operands) {
    unsigned immediate_at = fields->immediate_at;
    unsigned used_vvvv = 0; /* its other bits must be clear */
    operands->count = 0;
    operands->memory = -1;
    for (unsigned i = 0; i < fields->step_count; i++) {
        x86_step step = fields->steps[i];
        switch ((x86_source)step.source) {
        case X86_FROM_REG:
        case X86_FROM_RM:
        case X86_FROM_VVVV:
        case X86_FROM_MASK:
        case X86_FROM_OPCODE_BYTE:
        case X86_FROM_IS4: {
            x86_bank bank = step.argument == X86_BANK_GPR8 && !fields->has_rex ? X86_BANK_GPR8_NO_REX : step.argument;
            unsigned number = bp_x86_bank_register(bank, register_index(fields, step));
            if (!number) return false;
            if (step.source == X86_FROM_VVVV) used_vvvv = 31;
            add_register(operands, number);
            break;
        }
        case X86_FROM_FIXED: add_register(operands, step.argument); break;
        case X86_FROM_SEGMENT: add_register(operands, fields->segment); break;
        case X86_FROM_MEMORY:
        case X86_FROM_SIB_MEMORY:
        case X86_FROM_VECTOR_MEMORY:
            if (!add_memory(fields, step, operands)) return false;
            if (step.source == X86_FROM_VECTOR_MEMORY) used_vvvv |= 16;
            break;
        case X86_FROM_SIGNED:
        case X86_FROM_UNSIGNED: {
            int64_t value = x86_load_signed(fields->bytes + immediate_at, step.argument);
            if (step.source == X86_FROM_UNSIGNED) value &= (int64_t)(UINT64_MAX >> (64 - 8 * step.argument));
            add_number(operands, value, immediate_at, step.argument);
            immediate_at += step.argument;
            break;
        }
        case X86_FROM_LOW_NIBBLE: add_number(operands, fields->bytes[immediate_at] & 15, 0, 0); break;
        case X86_FROM_CONDITION: add_number(operands, fields->opcode_byte & 15, 0, 0); break;
        case X86_FROM_ROUNDING: add_number(operands, fields->vector_length, 0, 0); break;
        case X86_FROM_DEFAULT_FLAGS:
            add_number(operands, ~fields->vvvv & 15, 0, 0);
            used_vvvv = 31;
            break;
        case X86_FROM_SOURCE_CONDITION: add_number(operands, (~fields->vvvv >> 1 & 8) | fields->mask, 0, 0); break;
        }
    }
    return !(fields->vvvv & ~used_vvvv);
}

void bp_x86_operands(bp_bytes code, const bp_instruction *instruction, bp_operands *operands) {
    x86_fields fields;
    operands->count = 0;
    operands->memory = -1;
    if (bp_x86_split((bp_bytes){code.data + instruction->offset, instruction->size}, &fields))
        bp_x86_build_operands(&fields, operands);
}
