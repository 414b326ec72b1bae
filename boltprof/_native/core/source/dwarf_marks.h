/* One function's inline tree and line rows, as frames and marks. */
#pragma once

#include "core/source/dwarf.h"

/* Appends to an empty `out`. `function` is the code to describe, owned by the offset of its DW_TAG_subprogram. */
bool bp_dwarf_mark(const bp_dwarf_file *file, const bp_dwarf_unit *unit, bp_dwarf_span function, bp_positions *out,
                   bp_error *error);
