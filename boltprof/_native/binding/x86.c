/* Shows the x86 decoder's own answers, so that they can be compared with LLVM's. */
#include "binding/binding.h"
#include "core/isa/x86.h"

static PyObject *describe_operands(const bp_operands *operands) {
    PyObject *all = PyTuple_New(operands->count);
    for (Py_ssize_t i = 0; all && i < operands->count; i++) {
        const bp_operand *operand = &operands->items[i];
        PyObject *one = Py_BuildValue("LNii", (long long)operand->value, PyBool_FromLong(operand->is_register),
                                      operand->position, operand->width);
        if (!one || PyTuple_SetItem(all, i, one) < 0) Py_CLEAR(all);
    }
    return all;
}

static PyObject *describe(bp_bytes code, const bp_instruction *instruction) {
    bp_operands operands;
    bp_x86_operands(code, instruction, &operands);
    return Py_BuildValue("IiiiiNiN", instruction->offset, instruction->size, instruction->opcode, instruction->flow,
                         instruction->relative, PyBool_FromLong(instruction->pc_relative), operands.memory,
                         describe_operands(&operands));
}

static PyObject *x86_decode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *data;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "y#", &data, &size)) return NULL;
    bp_bytes code = {(const uint8_t *)data, (size_t)size};
    bp_instruction_vector instructions = {0};
    size_t position = 0;
    bool swept = bp_x86_sweep(code, &position, &instructions);
    PyObject *all = swept ? PyList_New((Py_ssize_t)instructions.count) : PyErr_NoMemory();
    for (size_t i = 0; all && i < instructions.count; i++) {
        PyObject *one = describe(code, &instructions.items[i]);
        if (!one || PyList_SetItem(all, (Py_ssize_t)i, one) < 0) Py_CLEAR(all);
    }
    BP_FREE(&instructions);
    return all;
}

static PyObject *x86_opcode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int opcode;
    if (!PyArg_ParseTuple(arguments, "i", &opcode)) return NULL;
    if (opcode < 0 || opcode >= BP_X86_OPCODE_COUNT) return PyErr_Format(PyExc_IndexError, "no opcode %d", opcode);
    bp_bytes name = bp_x86_name((uint16_t)opcode), mnemonic = bp_x86_mnemonic((uint16_t)opcode);
    return Py_BuildValue("s#s#", name.data, (Py_ssize_t)name.size, mnemonic.data, (Py_ssize_t)mnemonic.size);
}

static PyObject *x86_writes(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *data;
    Py_ssize_t size;
    unsigned reg;
    if (!PyArg_ParseTuple(arguments, "y#I", &data, &size, &reg)) return NULL;
    bp_bytes code = {(const uint8_t *)data, (size_t)size};
    bp_instruction_vector instructions = {0};
    size_t position = 0;
    bool swept = bp_x86_sweep(code, &position, &instructions), writes = false;
    for (size_t i = 0; i < instructions.count; i++) {
        bp_operands operands;
        bp_x86_operands(code, &instructions.items[i], &operands);
        writes |= bp_x86_writes(instructions.items[i].opcode, &operands, reg);
    }
    BP_FREE(&instructions);
    return swept ? PyBool_FromLong(writes) : PyErr_NoMemory();
}

bool bp_add_x86(PyObject *module) {
    static PyMethodDef functions[] = {
        {"x86_decode", x86_decode, METH_VARARGS, NULL},
        {"x86_opcode", x86_opcode, METH_VARARGS, NULL},
        {"x86_writes", x86_writes, METH_VARARGS, NULL},
        {NULL, NULL, 0, NULL},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
