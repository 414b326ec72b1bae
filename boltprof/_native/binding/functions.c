/* A binary's function table. It keeps the file's buffer, because names are read in place. */
#include "binding/binding.h"
#include "core/elf/functions.h"

typedef struct {
    PyObject_HEAD
    Py_buffer file;
    PyObject *watch;
    bp_function_table table;
    bp_page_meter meter; /* these two are guarded by the GIL */
    bp_u8_vector spelling;
} Functions;

static PyTypeObject *functions_type;

const bp_function_table *bp_function_table_of(PyObject *object) {
    if (PyObject_TypeCheck(object, functions_type)) return &((Functions *)object)->table;
    PyErr_SetString(PyExc_TypeError, "expected a native function table");
    return NULL;
}

PyObject *bp_watch_of(PyObject *functions) { return ((Functions *)functions)->watch; }

static bool add_sections(bp_image *image, PyObject *sections) {
    bp_error error;
    for (Py_ssize_t i = 0; i < PyTuple_Size(sections); i++) {
        bp_section header = {0};
        unsigned long long flags, address, offset, size;
        if (!PyArg_ParseTuple(PyTuple_GetItem(sections, i), "yIKKKKII", &header.name, &header.type, &flags, &address,
                              &offset, &size, &header.link, &header.info))
            return false;
        header.flags = flags, header.address = address, header.size = size;
        if (!bp_image_add_section(image, header, offset, &error)) return bp_raise(&error);
    }
    return bp_image_index_sections(image, &error) || bp_raise(&error);
}

static PyObject *functions_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"file", "sections", "machine", "fixed_address", "watch", NULL};
    PyObject *file, *sections, *watch;
    unsigned short machine;
    int fixed_address;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "OO!HpO", names, &file, &PyTuple_Type, &sections, &machine,
                                     &fixed_address, &watch))
        return NULL;
    if (watch == Py_None) watch = NULL;
    if (watch && !PyObject_TypeCheck(watch, bp_watch_type)) return PyErr_Format(PyExc_TypeError, "expected a watch");
    if (!bp_unchanged(watch)) return NULL;
    Functions *self = (Functions *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    bp_image *image = &self->table.image;
    self->meter.image = image;
    self->watch = Py_XNewRef(watch);
    bool built = PyObject_GetBuffer(file, &self->file, PyBUF_SIMPLE) == 0;
    if (built) {
        *image = (bp_image){.file = {self->file.buf, (size_t)self->file.len},
                            .mapped = watch != NULL,
                            .fixed_address = fixed_address,
                            .machine = machine};
        built = add_sections(image, sections);
    }
    if (built) {
        bp_error error;
        BP_WITHOUT_GIL(built = bp_function_table_build(&self->table, &error));
        if (!built) bp_raise(&error);
    }
    if (!bp_unchanged(watch) || !built) Py_CLEAR(self);
    return (PyObject *)self;
}

static void functions_dealloc(PyObject *object) {
    Functions *self = (Functions *)object;
    bp_function_table_deinit(&self->table);
    BP_FREE(&self->spelling);
    Py_XDECREF(self->watch); /* first, for it must not outlast the mapping */
    PyBuffer_Release(&self->file);
    bp_free_object(object);
}

static Py_ssize_t functions_length(PyObject *self) { return (Py_ssize_t)((Functions *)self)->table.functions.count; }

static const bp_function *function_argument(const Functions *self, PyObject *argument) {
    Py_ssize_t index = PyLong_AsSsize_t(argument);
    if (index >= 0 && (size_t)index < self->table.functions.count) return &self->table.functions.items[index];
    if (!PyErr_Occurred()) PyErr_SetString(PyExc_IndexError, "no function has that index");
    return NULL;
}

/* False with no exception set for a number that is no address: nothing lies there. */
static bool address_argument(PyObject *argument, uint64_t *address) {
    *address = PyLong_AsUnsignedLongLong(argument);
    if (!PyErr_Occurred()) return true;
    if (PyErr_ExceptionMatches(PyExc_OverflowError)) PyErr_Clear();
    return false;
}

static PyObject *none_unless_raised(void) { return PyErr_Occurred() ? NULL : Py_NewRef(Py_None); }

static PyObject *index_or_none(uint32_t index) {
    return index == BP_NONE ? Py_NewRef(Py_None) : PyLong_FromUnsignedLong(index);
}

#define FIELD_METHOD(field)                                                    \
    static PyObject *functions_##field(PyObject *object, PyObject *index) {    \
        Functions *self = (Functions *)object;                                 \
        const bp_function *function = function_argument(self, index);          \
        return function ? PyLong_FromUnsignedLongLong(function->field) : NULL; \
    }

FIELD_METHOD(address)
FIELD_METHOD(size)
FIELD_METHOD(max_size)
FIELD_METHOD(fid)
FIELD_METHOD(flags)
FIELD_METHOD(lsda)

static PyObject *spell(Functions *self, const bp_name *name, bool with_file) {
    if (!bp_spell_name(&self->table.names, name, with_file, &self->meter, &self->spelling)) return PyErr_NoMemory();
    return PyUnicode_DecodeUTF8((char *)self->spelling.items, (Py_ssize_t)self->spelling.count, "surrogateescape");
}

static PyObject *functions_names(PyObject *object, PyObject *index) {
    Functions *self = (Functions *)object;
    const bp_function *function = function_argument(self, index);
    if (!function) return NULL;
    PyObject *names = PyList_New(0);
    bp_own_names walk = {.address = function->address};
    for (const bp_name *name; names && (name = bp_next_own_name(&self->table.names, &walk));) {
        bp_list_append(&names, spell(self, name, false));
        if (names && name->file_number) bp_list_append(&names, spell(self, name, true));
    }
    return names;
}

static PyObject *functions_primary_name(PyObject *object, PyObject *index) {
    Functions *self = (Functions *)object;
    const bp_function *function = function_argument(self, index);
    if (!function) return NULL;
    return spell(self, bp_next_own_name(&self->table.names, &(bp_own_names){.address = function->address}), false);
}

static PyObject *functions_stems(PyObject *object, PyObject *index) {
    Functions *self = (Functions *)object;
    const bp_function *function = function_argument(self, index);
    if (!function) return NULL;
    PyObject *stems = PyList_New(0);
    bp_own_names walk = {.address = function->address};
    for (const bp_name *name; stems && (name = bp_next_own_name(&self->table.names, &walk));) {
        if (name >= self->table.names.all.items + self->table.names.from_symbols) break;
        const char *stem = bp_text(&self->table.names, name->stem);
        bp_meter_touch(&self->meter, stem);
        bp_list_append(&stems,
                       Py_BuildValue("yNN", stem, PyBool_FromLong(name->number != 0), index_or_none(name->file)));
    }
    return stems;
}

static PyObject *functions_find(PyObject *object, PyObject *argument) {
    Functions *self = (Functions *)object;
    char *text;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(argument, &text, &size) < 0) return NULL;
    const bp_name *name = bp_names_find(&self->table.names, (bp_bytes){(uint8_t *)text, (size_t)size}, &self->meter);
    if (!name) Py_RETURN_NONE;
    return Py_BuildValue("NNKN", index_or_none(bp_function_entered_at(&self->table, name->address)),
                         PyBool_FromLong(name->own), (unsigned long long)name->address, index_or_none(name->file));
}

static PyObject *link_names(const bp_function_table *table, bp_bytes text, const uint64_t *starts, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (starts[i] > starts[i + 1] || starts[i + 1] > text.size)
            return PyErr_Format(PyExc_ValueError, "a name lies outside the text");
    uint32_t *functions = malloc(count * sizeof *functions + 1);
    bool *own = malloc(count + 1);
    Py_BEGIN_ALLOW_THREADS
    bp_page_meter meter = {.image = &table->image};
    for (size_t i = 0; functions && own && i < count; i++)
        functions[i] =
            bp_function_linked(table, (bp_bytes){text.data + starts[i], starts[i + 1] - starts[i]}, &meter, &own[i]);
    bp_meter_drop_pages(&meter);
    Py_END_ALLOW_THREADS
    if (functions && own) return Py_BuildValue("NN", bp_column(functions, count, "I"), bp_column(own, count, "B"));
    free(functions);
    free(own);
    return PyErr_NoMemory();
}

static PyObject *functions_link(PyObject *object, PyObject *arguments) {
    Functions *self = (Functions *)object;
    Py_buffer text, starts;
    PyObject *starts_column, *links = NULL;
    if (!PyArg_ParseTuple(arguments, "y*O", &text, &starts_column)) return NULL;
    if (bp_borrow_column(starts_column, 8, &starts)) {
        size_t count = starts.len ? (size_t)starts.len / 8 - 1 : 0;
        links = link_names(&self->table, (bp_bytes){text.buf, (size_t)text.len}, starts.buf, count);
        PyBuffer_Release(&starts);
    }
    PyBuffer_Release(&text);
    return links;
}

static PyObject *functions_containing(PyObject *object, PyObject *argument) {
    Functions *self = (Functions *)object;
    uint64_t address;
    if (!address_argument(argument, &address)) return none_unless_raised();
    return index_or_none(bp_function_containing(&self->table, address));
}

static PyObject *functions_object_containing(PyObject *object, PyObject *argument) {
    Functions *self = (Functions *)object;
    uint64_t address;
    bp_extent found;
    if (!address_argument(argument, &address) || !bp_object_containing(&self->table, address, &found))
        return none_unless_raised();
    return Py_BuildValue("KK", (unsigned long long)found.address, (unsigned long long)found.size);
}

static PyObject *functions_with_flags(PyObject *object, PyObject *argument) {
    Functions *self = (Functions *)object;
    unsigned long flags = PyLong_AsUnsignedLong(argument);
    if (PyErr_Occurred()) return NULL;
    bp_u32_vector found = {0};
    for (uint32_t i = 0; i < self->table.functions.count; i++)
        if ((self->table.functions.items[i].flags & flags) && !BP_PUSH(&found, i)) {
            BP_FREE(&found);
            return PyErr_NoMemory();
        }
    return BP_TAKE_COLUMN(&found, "I");
}

static PyObject *functions_symbol_entries(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    Functions *self = (Functions *)object;
    PyObject *entries = PyList_New(0);
    for (size_t i = 0; entries && i < self->table.symbol_entries.count; i++)
        bp_list_append(&entries, PyLong_FromUnsignedLongLong(self->table.symbol_entries.items[i]));
    return entries;
}

static PyObject *functions_repeated_globals(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    Functions *self = (Functions *)object;
    PyObject *names = PyList_New(0);
    for (size_t i = 0; names && i < self->table.repeated_globals.count; i++)
        bp_list_append(&names, spell(self, &(bp_name){.stem = self->table.repeated_globals.items[i]}, false));
    return names;
}

static PyObject *functions_code_size(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    Functions *self = (Functions *)object;
    const bp_function *functions = self->table.functions.items;
    uint64_t size = 0;
    for (size_t i = 0; i < self->table.functions.count; i++)
        size += functions[i].flags & BP_FUNCTION_PSEUDO ? 0 : functions[i].size;
    return PyLong_FromUnsignedLongLong(size);
}

static PyObject *functions_size_of(PyObject *object, PyObject *column) {
    Functions *self = (Functions *)object;
    Py_buffer view;
    if (!bp_borrow_column(column, 4, &view)) return NULL;
    const uint32_t *functions = view.buf;
    size_t known = self->table.functions.count, count = (size_t)view.len / 4, at = 0;
    uint8_t *seen = calloc(known / 8 + 1, 1);
    uint64_t size = 0;
    for (; seen && at < count && functions[at] < known; at++) {
        uint32_t index = functions[at];
        if (!(seen[index / 8] >> index % 8 & 1)) size += self->table.functions.items[index].size;
        seen[index / 8] |= 1 << index % 8;
    }
    PyBuffer_Release(&view);
    if (!seen) return PyErr_NoMemory();
    free(seen);
    if (at < count) return PyErr_Format(PyExc_IndexError, "no function has that index");
    return PyLong_FromUnsignedLongLong(size);
}

static PyObject *functions_file_count(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    Functions *self = (Functions *)object;
    return PyLong_FromSize_t(self->table.names.files.count);
}

static PyObject *functions_bytes_held(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    Functions *self = (Functions *)object;
    const bp_function_table *table = &self->table;
    const bp_names *names = &table->names;
    size_t data =
        BP_BYTES_HELD(&table->objects) + BP_BYTES_HELD(&table->islands) + BP_BYTES_HELD(&table->relative_data);
    return Py_BuildValue("{snsnsnsnsnsn}", "functions", (Py_ssize_t)BP_BYTES_HELD(&table->functions), "entry points",
                         (Py_ssize_t)BP_BYTES_HELD(&table->symbol_entries), "objects", (Py_ssize_t)data, "names",
                         (Py_ssize_t)(BP_BYTES_HELD(&names->all) + BP_BYTES_HELD(&names->files)), "name index",
                         (Py_ssize_t)(names->index.capacity * sizeof *names->index.slots), "made names",
                         (Py_ssize_t)BP_BYTES_HELD(&names->made));
}

static PyObject *functions_drop_pages(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    Functions *self = (Functions *)object;
    bp_meter_drop_pages(&self->meter);
    Py_RETURN_NONE;
}

#define WATCHED(name)                                                                 \
    static PyObject *watched_##name(PyObject *self, PyObject *arguments) {            \
        return bp_call_watched(bp_watch_of(self), functions_##name, self, arguments); \
    }

WATCHED(names)
WATCHED(primary_name)
WATCHED(stems)
WATCHED(find)
WATCHED(link)
WATCHED(repeated_globals)

#define WATCHED_METHOD(name, convention) {#name, watched_##name, convention, NULL}
#define METHOD(name, convention) {#name, functions_##name, convention, NULL}

bool bp_add_functions(PyObject *module) {
    static PyMethodDef methods[] = {
        METHOD(address, METH_O),
        METHOD(size, METH_O),
        METHOD(max_size, METH_O),
        METHOD(fid, METH_O),
        METHOD(flags, METH_O),
        METHOD(lsda, METH_O),
        WATCHED_METHOD(names, METH_O),
        WATCHED_METHOD(primary_name, METH_O),
        WATCHED_METHOD(stems, METH_O),
        WATCHED_METHOD(find, METH_O),
        WATCHED_METHOD(link, METH_VARARGS),
        METHOD(containing, METH_O),
        METHOD(object_containing, METH_O),
        METHOD(with_flags, METH_O),
        METHOD(symbol_entries, METH_NOARGS),
        WATCHED_METHOD(repeated_globals, METH_NOARGS),
        METHOD(code_size, METH_NOARGS),
        METHOD(size_of, METH_O),
        METHOD(file_count, METH_NOARGS),
        METHOD(bytes_held, METH_NOARGS),
        METHOD(drop_pages, METH_NOARGS),
        {NULL, NULL, 0, NULL},
    };
    static PyType_Slot slots[] = {{Py_tp_new, functions_new},
                                  {Py_tp_dealloc, functions_dealloc},
                                  {Py_sq_length, functions_length},
                                  {Py_tp_methods, methods},
                                  {0, NULL}};
    static PyType_Spec spec = {"boltprof._native._core.Functions", sizeof(Functions), 0, Py_TPFLAGS_DEFAULT, slots};
    return (functions_type = bp_add_type(module, &spec)) != NULL;
}
