/* The extension module, and the one place where the core's errors become exceptions. */
#include "binding/binding.h"

static PyObject *damaged;

PyObject *bp_raise(const bp_error *error) {
    if (error->cause == bp_out_of_memory) return PyErr_NoMemory();
    PyObject *arguments = Py_BuildValue("sK", error->cause, (unsigned long long)error->offset);
    if (arguments) PyErr_SetObject(damaged, arguments);
    Py_XDECREF(arguments);
    return NULL;
}

void bp_list_append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) < 0) Py_CLEAR(*list);
    Py_XDECREF(item);
}

PyTypeObject *bp_add_type(PyObject *module, PyType_Spec *spec) {
    PyObject *type = PyType_FromSpec(spec);
    if (!type) return NULL;
    int status = PyModule_AddType(module, (PyTypeObject *)type);
    Py_DECREF(type);
    return status < 0 ? NULL : (PyTypeObject *)type;
}

void bp_free_object(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static bool (*const parts[])(PyObject *) = {bp_add_column, bp_add_functions, bp_add_yaml,   bp_add_fdata,
                                            bp_add_id_map, bp_add_code,      bp_add_tally,  bp_add_constants,
                                            bp_add_watch,  bp_add_dwarf,     bp_add_repair, bp_add_recording};
static PyMethodDef *const functions[] = {bp_sums_functions,        bp_hashes_functions,   bp_fdata_writer_functions,
                                         bp_yaml_writer_functions, bp_decoders_functions, bp_circulation_functions,
                                         bp_probes_functions,      bp_outlines_functions, bp_costs_functions,
                                         bp_picking_functions,     bp_counting_functions, bp_bat_functions,
                                         bp_stopping_functions};

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "boltprof._native._core", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (!module) return NULL;
    damaged = PyErr_NewException("boltprof._native._core.Damaged", NULL, NULL);
    bool ready = damaged && PyModule_AddObjectRef(module, "Damaged", damaged) == 0;
    for (size_t i = 0; ready && i < BP_LENGTH(parts); i++) ready = parts[i](module);
    for (size_t i = 0; ready && i < BP_LENGTH(functions); i++) ready = PyModule_AddFunctions(module, functions[i]) == 0;
    if (!ready) Py_CLEAR(module);
    return module;
}
