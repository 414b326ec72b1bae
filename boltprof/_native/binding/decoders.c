/* The architectures' traits, and their decoders' own answers. Each function takes ELF's number for the machine. */
#include "binding/binding.h"
#include "core/arch/architecture.h"

static PyObject *architecture(PyObject *Py_UNUSED(module), PyObject *arguments) {
    unsigned short machine;
    if (!PyArg_ParseTuple(arguments, "H", &machine)) return NULL;
    const bp_architecture *isa = bp_architecture_for(machine);
    return Py_BuildValue("zNN", isa->name, PyBool_FromLong(isa->decode != NULL), PyBool_FromLong(isa->lite_by_default));
}

/* A converter for PyArg_ParseTuple. */
static int read_decoder(PyObject *given, void *result) {
    unsigned short machine;
    if (!PyArg_Parse(given, "H", &machine)) return false;
    const bp_architecture **isa = result;
    *isa = bp_architecture_for(machine);
    return (*isa)->decode || PyErr_Format(PyExc_ValueError, "there is no decoder for this architecture");
}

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

static PyObject *describe(const bp_architecture *isa, bp_bytes code, const bp_instruction *instruction) {
    bp_operands operands;
    isa->operands(code, instruction, &operands);
    return Py_BuildValue("IiiiiNiN", instruction->offset, instruction->size, instruction->opcode, instruction->flow,
                         instruction->relative, PyBool_FromLong(instruction->pc_relative), operands.memory,
                         describe_operands(&operands));
}

static PyObject *decode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const bp_architecture *isa;
    const char *data;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "O&y#", read_decoder, &isa, &data, &size)) return NULL;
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

static PyObject *describe_opcode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const bp_architecture *isa;
    int opcode;
    if (!PyArg_ParseTuple(arguments, "O&i", read_decoder, &isa, &opcode)) return NULL;
    if (opcode < 0 || opcode >= isa->opcode_count) return PyErr_Format(PyExc_IndexError, "no opcode %d", opcode);
    bp_bytes name = isa->opcode_name((uint16_t)opcode), mnemonic = isa->mnemonic((uint16_t)opcode);
    return Py_BuildValue("s#s#", name.data, (Py_ssize_t)name.size, mnemonic.data, (Py_ssize_t)mnemonic.size);
}

static PyObject *any_writes(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const bp_architecture *isa;
    const char *data;
    Py_ssize_t size;
    unsigned reg;
    if (!PyArg_ParseTuple(arguments, "O&y#I", read_decoder, &isa, &data, &size, &reg)) return NULL;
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

PyMethodDef bp_decoders_functions[] = {
    {"architecture", architecture, METH_VARARGS, NULL},
    {"decode", decode, METH_VARARGS, NULL},
    {"opcode", describe_opcode, METH_VARARGS, NULL},
    {"writes", any_writes, METH_VARARGS, NULL},
    {0},
};
