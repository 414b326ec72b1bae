/* BOLT's two hash functions by themselves, for their tests. */
#include "binding/binding.h"
#include "core/cfg/std_hash.h"
#include "core/cfg/xxh3.h"

static PyObject *hash_with(uint64_t (*digest)(bp_bytes), PyObject *argument) {
    Py_buffer text;
    if (!bp_borrow_column(argument, 1, &text)) return NULL;
    uint64_t hash = digest((bp_bytes){text.buf, (size_t)text.len});
    PyBuffer_Release(&text);
    return PyLong_FromUnsignedLongLong(hash);
}

static PyObject *std_hash(PyObject *Py_UNUSED(module), PyObject *text) { return hash_with(bp_std_hash, text); }

static PyObject *xxh3(PyObject *Py_UNUSED(module), PyObject *text) { return hash_with(bp_xxh3, text); }

PyMethodDef bp_hashes_functions[] = {{"std_hash", std_hash, METH_O, NULL}, {"xxh3", xxh3, METH_O, NULL}, {0}};
