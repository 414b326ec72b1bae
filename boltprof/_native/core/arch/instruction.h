/* A decoded instruction, in LLVM's terms, whatever the architecture. */
#pragma once

#include "core/base.h"

BP_SHARED_ENUM(bp_flow,
    BP_FLOW_PLAIN,
    BP_FLOW_NOP,
    BP_FLOW_PREFIX,      /* a prefix that LLVM decodes as an instruction of its own */
    BP_FLOW_CALL,
    BP_FLOW_INDIRECT_CALL,
    BP_FLOW_JUMP,
    BP_FLOW_CONDITIONAL_JUMP,
    BP_FLOW_INDIRECT_JUMP,
    BP_FLOW_RETURN,
    BP_FLOW_TRAP,        /* any other terminator */
    BP_FLOW_REENCODED,   /* plain, but BOLT gives up on its function, because LLVM would write other bytes for it */
    BP_FLOW_UNSUPPORTED, /* BOLT gives up on a function that has one, such as `jrcxz` */
    /* Decoders never yield these: a jump becomes one when it is found to leave its function. */
    BP_FLOW_TAIL_CALL,
    BP_FLOW_CONDITIONAL_TAIL_CALL,
    BP_FLOW_INDIRECT_TAIL_CALL
);

/* What one sweep over a function yields. Operands are decoded again only where they are needed. */
typedef struct {
    uint32_t offset;  /* in the function */
    int32_t relative; /* a direct branch's target or a PC-relative operand, counted from the instruction's END */
    uint16_t opcode;  /* a row of the architecture's opcode table */
    uint8_t size;
    uint8_t flow;         /* bp_flow */
    bool pc_relative;     /* it has a PC-relative memory operand */
    bool was_conditional; /* it is a nop that stands for a conditional jump to __builtin_unreachable() */
} bp_instruction;

typedef BP_VECTOR(bp_instruction) bp_instruction_vector;

typedef struct {
    int64_t value; /* LLVM's register number, or the immediate as LLVM extends it */
    bool is_register;
    uint8_t position, width; /* the bytes of the instruction that hold an immediate or displacement; else 0 */
} bp_operand;

enum { BP_MAX_OPERANDS = 16 };

typedef struct {
    bp_operand items[BP_MAX_OPERANDS]; /* in MC order, tied ones repeated */
    uint8_t count;
    int8_t memory; /* the first of x86's five memory operands (base, scale, index, displacement, segment), or -1 */
} bp_operands;
