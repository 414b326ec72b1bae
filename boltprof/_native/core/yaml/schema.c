#include "core/yaml/frequent.h"

static const bp_yaml_field document[] = {
    {REQUIRED("header"), RECORD(HEADER)},
    {REQUIRED("functions"), RECORDS(FUNCTION, NULL)},
    {KEY("pseudo_probe_desc"), RECORD(DESCRIPTOR)},
};

/* "brstack" is what releases after 22 call "lbr". It is read, and never written. */
static const char *const profile_flags[] = {"lbr", "sample", "memevent", "brstack", NULL};
static const char *const hash_functions[] = {"std-hash", "xxh3", NULL};

static const bp_yaml_field header[] = {
    {REQUIRED("profile-version"), VALUE(VERSION, 4, NULL)},
    {REQUIRED("binary-name"), VALUE(TEXT, 1, "header_binary_name")},
    {WRITTEN("binary-build-id"), VALUE(TEXT, 1, "header_build_id")},
    {REQUIRED("profile-flags"), VALUE(WORDS, 1, "header_flags"), .words = profile_flags},
    {WRITTEN("profile-origin"), VALUE(TEXT, 1, "header_origin")},
    {WRITTEN("profile-events"), VALUE(EVENT, 1, "header_events")},
    {WRITTEN("dfs-order"), VALUE(BOOLEAN, 1, "header_dfs_order"), .default_value = true},
    {WRITTEN("hash-func"), VALUE(WORD, 1, "header_hash_func"), .words = hash_functions},
};

static const bp_yaml_field function[] = {
    {REQUIRED("name"), VALUE(TEXT, 1, "names"), .first_column = "entry_name_start"},
    {REQUIRED("fid"), U32("entry_fid")},
    {REQUIRED("hash"), U64("entry_hash"), HEX},
    {REQUIRED("exec"), U64("entry_exec")},
    {KEY("extern"), U64("entry_extern?")},
    {REQUIRED("nblocks"), U32("entry_nblocks")},
    {KEY("blocks"), RECORDS(BLOCK, "entry_first_block")},
    {KEY("inline_tree"), RECORDS(NODE, "entry_first_node?")},
    {KEY("guid"), U64("entry_guid?"), HEX},
    {KEY("pseudo_probe_desc_hash"), U64("entry_descriptor_hash?"), HEX},
};

static const bp_yaml_field node[] = {
    {KEY("g"), U32("node_guid_index"), .default_value = UINT32_MAX},
    {KEY("p"), U32("node_parent_delta?")},
    {KEY("cs"), U32("node_call_site?")},
};

static const bp_yaml_field probe[] = {
    {KEY("blk"), VALUE(NUMBERS, 8, "probe_blocks"), .first_column = "probe_first_block?"},
    {KEY("ids"), VALUE(NUMBERS, 4, "probe_nodes"), .first_column = "probe_first_node?"},
    {KEY("blx"), U64("probe_block_mask?")},
    {KEY("id"), U32("probe_node?")},
    {KEY("call"), VALUE(NUMBERS, 8, "probe_calls"), .first_column = "probe_first_call?"},
    {KEY("icall"), VALUE(NUMBERS, 8, "probe_indirect_calls"), .first_column = "probe_first_indirect_call?"},
};

static const bp_yaml_field flat_probe[] = {
    {REQUIRED("guid"), U64("flat_probe_guid"), HEX},
    {REQUIRED("id"), U64("flat_probe_id")},
    {REQUIRED("type"), U8("flat_probe_type")},
};

static const bp_yaml_field descriptor[] = {
    {REQUIRED("gs"), VALUE(NUMBERS, 8, "descriptor_guids"), HEX},
    {REQUIRED("gh"), VALUE(NUMBERS, 4, "descriptor_hash_indices")},
    {REQUIRED("hs"), VALUE(NUMBERS, 8, "descriptor_hashes"), HEX},
};

_Static_assert(BP_LENGTH(function) <= BP_YAML_MAX_FIELDS && BP_LENGTH(block_fields) <= BP_YAML_MAX_FIELDS &&
                   BP_LENGTH(header) <= BP_YAML_MAX_FIELDS && BP_LENGTH(call_fields) <= BP_YAML_MAX_FIELDS,
               "raise BP_YAML_MAX_FIELDS");

#define FIELDS(array) .fields = array, .field_count = BP_LENGTH(array)

const bp_yaml_record bp_yaml_schema[] = {
    [BP_YAML_DOCUMENT] = {"the profile", FIELDS(document)},
    [BP_YAML_HEADER] = {"the header", FIELDS(header)},
    [BP_YAML_FUNCTION] = {"a function", FIELDS(function)},
    [BP_YAML_BLOCK] = {"a block", FIELDS(block_fields)},
    [BP_YAML_EDGE] = {"a successor", FIELDS(edge_fields)},
    [BP_YAML_CALL] = {"a call", FIELDS(call_fields)},
    [BP_YAML_NODE] = {"an inline tree node", FIELDS(node)},
    [BP_YAML_PROBE] = {"a probe", FIELDS(probe), .keys_column = "probe_keys"},
    [BP_YAML_FLAT_PROBE] = {"a pseudo probe", FIELDS(flat_probe)},
    [BP_YAML_DESCRIPTOR] = {"the probe descriptors", FIELDS(descriptor)},
};
