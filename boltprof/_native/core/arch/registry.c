#include "core/arch/architecture.h"

/* One for each folder here. */
#define EACH_ARCHITECTURE(X) X(x86) X(aarch64) X(riscv)

#define DECLARE(folder) extern const bp_architecture bp_##folder##_architecture;
#define POINT_TO(folder) &bp_##folder##_architecture,
EACH_ARCHITECTURE(DECLARE)

const bp_architecture *bp_architecture_for(uint16_t machine) {
    static const bp_architecture unknown = {0}, *const known[] = {EACH_ARCHITECTURE(POINT_TO)};
    for (size_t i = 0; i < BP_LENGTH(known); i++)
        if (known[i]->machine == machine) return known[i];
    return &unknown;
}
