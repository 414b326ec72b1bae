/* The part of the schema that makes up nearly all of a file. The scanner sees these tables, so that the compiler can
 * turn each key into code of its own. */
#pragma once

#include "core/yaml/schema.h"

#define KEY(text) .key = text, .key_size = sizeof text - 1
#define REQUIRED(text) KEY(text), .required = true
#define WRITTEN(text) KEY(text), .always_written = true
#define HEX .hex = true
#define VALUE(what, bytes, name) .kind = BP_YAML_##what, .width = bytes, .column = name
#define U8(name) VALUE(NUMBER, 1, name)
#define U32(name) VALUE(NUMBER, 4, name)
#define U64(name) VALUE(NUMBER, 8, name)
#define RECORD(type) .kind = BP_YAML_RECORD, .child = BP_YAML_##type
#define RECORDS(type, first) .kind = BP_YAML_RECORDS, .child = BP_YAML_##type, .first_column = first

static const bp_yaml_field block_fields[] = {
    {REQUIRED("bid"), U32("block_id")},
    {REQUIRED("insns"), U32("block_insns")},
    {KEY("hash"), U64("block_hash?"), HEX},
    {KEY("exec"), U64("block_exec?")},
    {KEY("events"), U64("block_events?")},
    {KEY("calls"), RECORDS(CALL, "block_first_call")},
    {KEY("succ"), RECORDS(EDGE, "block_first_edge")},
    {KEY("probes"), RECORDS(PROBE, "block_first_probe?")},
    {KEY("pseudo_probes"), RECORDS(FLAT_PROBE, "block_first_flat_probe?")},
};

static const bp_yaml_field edge_fields[] = {
    {REQUIRED("bid"), U32("edge_target")},
    {REQUIRED("cnt"), U64("edge_count")},
    {KEY("mis"), U64("edge_mispredicted?")},
};

static const bp_yaml_field call_fields[] = {
    {REQUIRED("off"), U32("call_offset"), HEX}, {REQUIRED("fid"), U32("call_fid")},
    {KEY("disc"), U32("call_entry?")},          {REQUIRED("cnt"), U64("call_count")},
    {KEY("mis"), U64("call_mispredicted?")},    {KEY("pp"), U32("call_probe?")},
    {KEY("ppn"), U32("call_probe_node?")},      {KEY("ind"), VALUE(BOOLEAN, 1, "call_probe_indirect?")},
};
