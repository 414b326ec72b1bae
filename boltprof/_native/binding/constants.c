/* The enums and the table of releases that Python shares with the core. */
#include "binding/binding.h"
#include "core/cfg/fit.h"
#include "core/counts/costs.h"
#include "core/counts/to_blocks.h"
#include "core/fdata/scanner.h"
#include "core/repair/repair.h"
#include "core/samples/counting.h"
#include "core/yaml/scanner.h"

static const struct {
    const char *name, *prefix, *members;
} enums[] = {
    {"BlockFlag", "BP_BLOCK_", bp_block_flag_members},
    {"Derivation", "BP_DERIVED_", bp_derivation_members},
    {"Fate", "BP_FATE_", bp_fate_members},
    {"Fault", "BP_RECORD_", bp_record_fault_members},
    {"Flow", "BP_FLOW_", bp_flow_members},
    {"FunctionFlag", "BP_FUNCTION_", bp_function_flag_members},
    {"Kind", "BP_YAML_", bp_yaml_kind_members},
    {"Line", "BP_LINE_", bp_line_kind_members},
    {"MisfitKind", "BP_MISFIT_", bp_misfit_kind_members},
    {"Note", "BP_NOTE_", bp_note_kind_members},
    {"Obstacle", "BP_OBSTACLE_", bp_obstacle_members},
    {"Oddity", "BP_FDATA_", bp_fdata_oddity_members},
    {"SampleUnit", "BP_PER_", bp_sample_unit_members},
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

static PyObject *make_enum(PyObject *module, size_t row) {
    PyObject *library = PyImport_ImportModule("enum");
    if (!library) return NULL;
    PyObject *members = read_members(enums[row].members, strlen(enums[row].prefix));
    PyObject *type = PyObject_CallMethod(library, "IntEnum", "sN", enums[row].name, members);
    PyObject *home = type ? PyModule_GetNameObject(module) : NULL; /* where pickle looks for it */
    PyObject *kept = NULL;
    if (home && PyObject_SetAttrString(type, "__module__", home) == 0) /* another thread may have been quicker */
        kept = PyObject_CallMethod(PyModule_GetDict(module), "setdefault", "sO", enums[row].name, type);
    Py_XDECREF(home);
    Py_XDECREF(type);
    Py_DECREF(library);
    return kept;
}

/* An enum is slow to make, so each waits for its first use. */
static PyObject *module_getattr(PyObject *module, PyObject *name) {
    for (size_t row = 0; PyUnicode_Check(name) && row < BP_LENGTH(enums); row++)
        if (PyUnicode_CompareWithASCIIString(name, enums[row].name) == 0) return make_enum(module, row);
    return PyErr_Format(PyExc_AttributeError, "the C core has no attribute %R", name);
}

static PyObject *module_dir(PyObject *module, PyObject *Py_UNUSED(none)) {
    PyObject *known = PyModule_GetDict(module), *names = PyDict_Keys(known);
    for (size_t row = 0; names && row < BP_LENGTH(enums); row++)
        if (!PyDict_GetItemString(known, enums[row].name))
            bp_list_append(&names, PyUnicode_FromString(enums[row].name));
    return names;
}

bool bp_add_constants(PyObject *module) {
    static PyMethodDef functions[] = {
        {"__getattr__", module_getattr, METH_O, NULL}, {"__dir__", module_dir, METH_NOARGS, NULL}, {0}};
    PyObject *releases = PyList_New(0);
    for (const bp_release *row = bp_releases; releases && row < bp_releases + BP_LENGTH(bp_releases); row++)
        bp_list_append(&releases, Py_BuildValue("iiiiii", row->number, row->writable, row->lacks_extern,
                                                row->lacks_inline_trees, row->old_scheme_only,
                                                row->own_start_ends_table || row->ignores_packed_relocations));
    bool added = PyModule_AddObjectRef(module, "RELEASES", releases) == 0;
    Py_XDECREF(releases);
    return added && PyModule_AddFunctions(module, functions) == 0;
}
