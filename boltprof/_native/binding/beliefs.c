/* Settling the beliefs about which blocks are the same. */
#include "binding/binding.h"
#include "core/repair/beliefs.h"

static bool read_links(const Py_buffer *view, Py_ssize_t blocks, bp_links *links) {
    *links = (bp_links){view->buf, (size_t)view->len / sizeof(bp_link), (size_t)blocks};
    bool sound = blocks > 0 && (size_t)view->len % sizeof(bp_link) == 0 && (uintptr_t)view->buf % 4 == 0;
    for (const bp_link *link = links->items; sound && link < links->items + links->count; link++)
        sound = link->block < links->blocks && link->neighbour < links->blocks && link->kind < BP_LINK_KINDS;
    return sound;
}

static PyObject *settle_beliefs(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Py_buffer odds, old_view, new_view, beliefs;
    Py_ssize_t columns;
    unsigned rounds;
    if (!PyArg_ParseTuple(arguments, "y*ny*y*Iw*", &odds, &columns, &old_view, &new_view, &rounds, &beliefs))
        return NULL;
    bp_links old_links, new_links;
    bool sound = odds.len == beliefs.len && ((uintptr_t)odds.buf | (uintptr_t)beliefs.buf) % 4 == 0 &&
                 read_links(&old_view, columns, &old_links) &&
                 read_links(&new_view, odds.len / 4 / columns, &new_links);
    bool done = false;
    BP_WITHOUT_GIL(done = sound && bp_settle_beliefs(odds.buf, old_links, new_links, rounds, beliefs.buf));
    PyBuffer_Release(&odds);
    PyBuffer_Release(&old_view);
    PyBuffer_Release(&new_view);
    PyBuffer_Release(&beliefs);
    if (!sound) return PyErr_Format(PyExc_ValueError, "the links do not fit the matrices");
    return done ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

PyMethodDef bp_beliefs_functions[] = {{"settle_beliefs", settle_beliefs, METH_VARARGS, NULL}, {0}};
