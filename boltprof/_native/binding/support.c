/* The support that a block's neighbours give to its pairings. */
#include "binding/binding.h"
#include "core/repair/support.h"

static bool read_links(const Py_buffer *view, Py_ssize_t blocks, bp_links *links) {
    *links = (bp_links){view->buf, (size_t)view->len / sizeof(bp_link), (size_t)blocks};
    bool sound = (size_t)view->len % sizeof(bp_link) == 0 && (uintptr_t)view->buf % 4 == 0;
    for (size_t i = 0; sound && i < links->count; i++)
        sound = links->items[i].block < links->blocks && links->items[i].neighbour < links->blocks;
    return sound;
}

static PyObject *add_support(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Py_buffer beliefs, old_view, new_view, scores;
    Py_ssize_t columns;
    if (!PyArg_ParseTuple(arguments, "y*ny*y*w*", &beliefs, &columns, &old_view, &new_view, &scores)) return NULL;
    bp_links old_links, new_links;
    bool sound =
        columns > 0 && beliefs.len == scores.len && ((uintptr_t)beliefs.buf | (uintptr_t)scores.buf) % 4 == 0 &&
        read_links(&old_view, columns, &old_links) && read_links(&new_view, beliefs.len / 4 / columns, &new_links);
    bool done = sound && bp_add_support(beliefs.buf, old_links, new_links, scores.buf);
    PyBuffer_Release(&beliefs);
    PyBuffer_Release(&old_view);
    PyBuffer_Release(&new_view);
    PyBuffer_Release(&scores);
    if (!sound) return PyErr_Format(PyExc_ValueError, "the links do not fit the matrices");
    return done ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

bool bp_add_support_function(PyObject *module) {
    static PyMethodDef functions[] = {{"add_support", add_support, METH_VARARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
