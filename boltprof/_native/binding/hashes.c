/* The parts of BOLT's hashes that the xxhash package does not compute. */
#include "binding/binding.h"
#include "core/cfg/blending.h"
#include "core/cfg/std_hash.h"

static PyObject *std_hash(PyObject *Py_UNUSED(module), PyObject *argument) {
    Py_buffer text;
    if (!bp_borrow_column(argument, 1, &text)) return NULL;
    uint64_t hash = bp_std_hash((bp_bytes){text.buf, (size_t)text.len});
    PyBuffer_Release(&text);
    return PyLong_FromUnsignedLongLong(hash);
}

static PyObject *blended(const Py_buffer *hashes, const Py_buffer *blocks, const Py_buffer *successors) {
    size_t count = (size_t)hashes->len / (2 * sizeof(uint64_t));
    bp_hashed_graph graph = {blocks->buf, successors->buf, hashes->buf, count,
                             (size_t)successors->len / sizeof(uint32_t)};
    uint64_t *result = malloc((count + 1) * sizeof(uint64_t));
    if (!result) return PyErr_NoMemory();
    bool complete = !count || (size_t)blocks->len == (count + 1) * sizeof(bp_block);
    if (complete && bp_blend_block_hashes(&graph, result)) return bp_column(result, count, "Q");
    free(result);
    return PyErr_Format(PyExc_ValueError, "the hashes, blocks and successors are not those of one graph");
}

static PyObject *blend_block_hashes(PyObject *Py_UNUSED(module), PyObject *arguments) {
    static const size_t item_sizes[] = {8, 4, 4};
    Py_buffer views[BP_LENGTH(item_sizes)];
    if (!bp_borrow_columns(arguments, item_sizes, BP_LENGTH(views), views)) return NULL;
    PyObject *result = blended(&views[0], &views[1], &views[2]);
    bp_release_columns(views, BP_LENGTH(views));
    return result;
}

PyMethodDef bp_hashes_functions[] = {
    {"std_hash", std_hash, METH_O, NULL},
    {"blend_block_hashes", blend_block_hashes, METH_VARARGS, NULL},
    {0},
};
