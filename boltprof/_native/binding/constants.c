/* The enums and the table of releases that Python shares with the core. */
#include "binding/binding.h"
#include "core/cfg/fit.h"
#include "core/fdata/placing.h"
#include "core/fdata/scanner.h"
#include "core/repair/repair.h"
#include "core/yaml/scanner.h"

static const struct {
    const char *name, *prefix, *members;
} enums[] = {
    {"BlockFlag", "BP_BLOCK_", bp_block_flag_members},
    {"Fault", "BP_RECORD_", bp_record_fault_members},
    {"Flow", "BP_FLOW_", bp_flow_members},
    {"FunctionFlag", "BP_FUNCTION_", bp_function_flag_members},
    {"Kind", "BP_YAML_", bp_yaml_kind_members},
    {"MisfitKind", "BP_MISFIT_", bp_misfit_kind_members},
    {"Note", "BP_NOTE_", bp_note_kind_members},
    {"Obstacle", "BP_OBSTACLE_", bp_obstacle_members},
    {"Oddity", "BP_FDATA_", bp_fdata_oddity_members},
    {"Spot", "BP_ON_", bp_placement_kind_members},
    {"Stop", "BP_YAML_", bp_yaml_stop_members},
    {"Task", "BP_TASK_", bp_task_kind_members},
};

/* The names and values in a text such as "BP_A, BP_B = 4". */
static PyObject *read_members(const char *text, size_t prefix_size) {
    PyObject *members = PyList_New(0);
    for (long value = 0; members && *text; value++) {
        size_t size = strcspn(text, " ,");
        if (strncmp(text + size, " = ", 3) == 0) value = strtol(text + size + 3, NULL, 10);
        bp_list_append(&members, Py_BuildValue("s#l", text + prefix_size, (Py_ssize_t)(size - prefix_size), value));
        text += strcspn(text, ",");
        text += strspn(text, ", ");
    }
    return members;
}

bool bp_add_constants(PyObject *module) {
    PyObject *library = PyImport_ImportModule("enum"), *releases = library ? PyList_New(0) : NULL;
    for (const bp_release *row = bp_releases; releases && row < bp_releases + BP_LENGTH(bp_releases); row++)
        bp_list_append(&releases, Py_BuildValue("iiiiii", row->number, row->writable, row->lacks_extern,
                                                row->lacks_inline_trees, row->old_scheme_only,
                                                row->own_start_ends_table || row->ignores_packed_relocations));
    bool added = PyModule_AddObjectRef(module, "RELEASES", releases) == 0;
    for (size_t i = 0; added && i < BP_LENGTH(enums); i++) {
        PyObject *members = read_members(enums[i].members, strlen(enums[i].prefix));
        PyObject *type = PyObject_CallMethod(library, "IntEnum", "sN", enums[i].name, members);
        PyObject *home = type ? PyModule_GetNameObject(module) : NULL; /* where pickle looks for it */
        added = home && PyObject_SetAttrString(type, "__module__", home) == 0 &&
                PyModule_AddObjectRef(module, enums[i].name, type) == 0;
        Py_XDECREF(home);
        Py_XDECREF(type);
    }
    Py_XDECREF(releases);
    Py_XDECREF(library);
    return added;
}
