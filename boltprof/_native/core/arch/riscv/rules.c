/* RISC-V's symbols are read, but its code is not decoded. */
#include "core/arch/architecture.h"

/* `$x` may be followed by the instruction set's name. */
static bool is_mapping_symbol(const char *name) {
    return name[1] == 'x' || (name[1] == 'd' && (!name[2] || name[2] == '.'));
}

const bp_architecture bp_riscv_architecture = {.machine = 243, .name = "riscv", .is_mapping_symbol = is_mapping_symbol};
