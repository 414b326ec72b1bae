/* Reads the columns of binary/placing.py's `claim_columns`, followed by the records' counts and mispredictions. */
#pragma once

#include "binding/binding.h"
#include "core/counts/sheet.h"

enum { BP_COUNTED_COLUMNS = 13 };
extern const size_t bp_claim_item_sizes[BP_COUNTED_COLUMNS];

/* False if the columns disagree. The request's `samples` and `bolted` must be set. It needs no GIL. */
bool bp_read_counted_claims(const bp_code *code, const Py_buffer *views, bp_placing_request *request,
                            bp_record_counts *counts);
