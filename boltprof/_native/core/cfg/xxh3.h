/* XXH3 of 64 bits with seed 0, as its specification defines it: what `hash-func: xxh3` means. */
#pragma once

#include "core/base.h"

uint64_t bp_xxh3(bp_bytes text);
