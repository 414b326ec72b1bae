/* Gives a profile's blocks and calls the probes of the binary that it fits. */
#pragma once

#include "core/cfg/fit.h"
#include "core/source/probes.h"

typedef struct {
    const bp_probes *probes;
    const bp_code *code;
    const uint32_t *functions; /* for each entry; one that the table lacks gets no probes */
    bp_profile_shape profile;  /* all of its entries are sound */
    bool depth_first;
} bp_attach_request;

/* Named as in profile/columns.py. A call probe that no record has gets a record without a count, as in llvm-bolt. */
typedef struct {
    bp_u32_vector entry_first_node, node_parent_delta, node_call_site;
    bp_u32_vector block_first_probe, probe_first_block, probe_first_node, probe_nodes;
    bp_u32_vector block_first_call, call_offset, call_probe, call_probe_node;
    bp_u8_vector call_probe_indirect, probe_keys;
    bp_u64_vector probe_blocks;
    bp_u64_vector node_guids;
    bp_u32_vector added_calls; /* for each new record, how many of the profile's come before it */
} bp_attached;

/* Fills `out`, which is all zeros. Deinit it after a failure too, which means that memory ran out. */
bool bp_attach_probes(const bp_attach_request *request, bp_attached *out);
void bp_attached_deinit(bp_attached *attached);
