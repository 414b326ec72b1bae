/* Shows the decoders' own answers, so that they can be compared with LLVM's. */
#include "binding/binding.h"
#include "core/isa/aarch64.h"
#include "core/isa/x86.h"

typedef struct {
    bool (*sweep)(bp_bytes, size_t *, bp_instruction_vector *);
    void (*operands)(bp_bytes, const bp_instruction *, bp_operands *);
    bool (*writes)(uint16_t, const bp_operands *, unsigned);
    bp_bytes (*name)(uint16_t), (*mnemonic)(uint16_t);
    int opcode_count;
} decoder;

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

static PyObject *describe(const decoder *isa, bp_bytes code, const bp_instruction *instruction) {
    bp_operands operands;
    isa->operands(code, instruction, &operands);
    return Py_BuildValue("IiiiiNiN", instruction->offset, instruction->size, instruction->opcode, instruction->flow,
                         instruction->relative, PyBool_FromLong(instruction->pc_relative), operands.memory,
                         describe_operands(&operands));
}

static PyObject *decode(const decoder *isa, PyObject *arguments) {
    const char *data;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "y#", &data, &size)) return NULL;
    bp_bytes code = {(const uint8_t *)data, (size_t)size};
    bp_instruction_vector instructions = {0};
    size_t position = 0;
    bool swept = isa->sweep(code, &position, &instructions);
    PyObject *all = swept ? PyList_New((Py_ssize_t)instructions.count) : PyErr_NoMemory();
    for (size_t i = 0; all && i < instructions.count; i++) {
        PyObject *one = describe(isa, code, &instructions.items[i]);
        if (!one || PyList_SetItem(all, (Py_ssize_t)i, one) < 0) Py_CLEAR(all);
    }
    BP_FREE(&instructions);
    return all;
}

static PyObject *describe_opcode(const decoder *isa, PyObject *arguments) {
    int opcode;
    if (!PyArg_ParseTuple(arguments, "i", &opcode)) return NULL;
    if (opcode < 0 || opcode >= isa->opcode_count) return PyErr_Format(PyExc_IndexError, "no opcode %d", opcode);
    bp_bytes name = isa->name((uint16_t)opcode), mnemonic = isa->mnemonic((uint16_t)opcode);
    return Py_BuildValue("s#s#", name.data, (Py_ssize_t)name.size, mnemonic.data, (Py_ssize_t)mnemonic.size);
}

static PyObject *any_writes(const decoder *isa, PyObject *arguments) {
    const char *data;
    Py_ssize_t size;
    unsigned reg;
    if (!PyArg_ParseTuple(arguments, "y#I", &data, &size, &reg)) return NULL;
    bp_bytes code = {(const uint8_t *)data, (size_t)size};
    bp_instruction_vector instructions = {0};
    size_t position = 0;
    bool swept = isa->sweep(code, &position, &instructions), writes = false;
    for (size_t i = 0; i < instructions.count; i++) {
        bp_operands operands;
        isa->operands(code, &instructions.items[i], &operands);
        writes |= isa->writes(instructions.items[i].opcode, &operands, reg);
    }
    BP_FREE(&instructions);
    return swept ? PyBool_FromLong(writes) : PyErr_NoMemory();
}

static const decoder x86 = {
    bp_x86_sweep, bp_x86_operands, bp_x86_writes, bp_x86_name, bp_x86_mnemonic, BP_X86_OPCODE_COUNT,
};

static PyObject *x86_decode(PyObject *Py_UNUSED(module), PyObject *arguments) { return decode(&x86, arguments); }

static PyObject *x86_opcode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return describe_opcode(&x86, arguments);
}

static PyObject *x86_writes(PyObject *Py_UNUSED(module), PyObject *arguments) { return any_writes(&x86, arguments); }

static const decoder aarch64 = {
    bp_aarch64_sweep, bp_aarch64_operands, bp_aarch64_writes, bp_aarch64_name, bp_aarch64_mnemonic, BP_A64_OPCODE_COUNT,
};

static PyObject *aarch64_decode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return decode(&aarch64, arguments);
}

static PyObject *aarch64_opcode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return describe_opcode(&aarch64, arguments);
}

static PyObject *aarch64_writes(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return any_writes(&aarch64, arguments);
}

bool bp_add_decoders(PyObject *module) {
    static PyMethodDef functions[] = {
        {"x86_decode", x86_decode, METH_VARARGS, NULL},
        {"x86_opcode", x86_opcode, METH_VARARGS, NULL},
        {"x86_writes", x86_writes, METH_VARARGS, NULL},
        {"aarch64_decode", aarch64_decode, METH_VARARGS, NULL},
        {"aarch64_opcode", aarch64_opcode, METH_VARARGS, NULL},
        {"aarch64_writes", aarch64_writes, METH_VARARGS, NULL},
        {NULL, NULL, 0, NULL},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
