/* Watch: tells whether a mapped file has changed, and keeps the process alive when it shrinks.
 *
 * Reading a page that the file has lost raises SIGBUS. The handler puts zeros there and lets the reader go on, and
 * the check that follows each read discards what came of them. Any other SIGBUS goes where it would have gone. */
#include "binding/binding.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

/* The handler walks these on any thread, so they are reused and never freed. The GIL orders those who write. */
typedef struct region {
    struct region *next;
    _Atomic uintptr_t start, size; /* a size of 0 marks a free one */
    atomic_bool faulted;
} region;

typedef struct {
    PyObject_HEAD
    PyObject *make_error;
    region *covered;
    int descriptor;
    off_t size;
    struct timespec modified;
    bool changed;
} Watch;

static region *_Atomic regions;
static struct sigaction displaced;
static uintptr_t page_size;

static bool replace_lost_pages(uintptr_t address) {
    for (region *each = regions; each; each = each->next) {
        uintptr_t size = each->size, start = each->start, page = address - address % page_size;
        if (address - start >= size) continue;
        each->faulted = true;
        int flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS;
        return mmap((void *)page, start + size - page, PROT_READ, flags, -1, 0) != MAP_FAILED;
    }
    return false;
}

static bool has_handler(const struct sigaction *action) {
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static void on_bus_error(int number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    bool is_fault = info->si_code == BUS_ADRERR || info->si_code == BUS_OBJERR || info->si_code == BUS_ADRALN;
    bool ours = is_fault && replace_lost_pages((uintptr_t)info->si_addr);
    errno = saved_errno;
    if (ours) return;
    struct sigaction next = displaced;
    if (has_handler(&next)) {
        if (next.sa_flags & SA_RESETHAND) displaced.sa_handler = SIG_DFL;
        if (next.sa_flags & SA_SIGINFO) next.sa_sigaction(number, info, context);
        else next.sa_handler(number);
    } else if (is_fault || next.sa_handler == SIG_DFL) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

/* A handler that was set after ours stays in front: it may pass signals on to ours, which must not pass them back. */
static void install_handler(void) {
    static bool installed_before;
    struct sigaction action;
    if (sigaction(SIGBUS, NULL, &action) < 0 || (installed_before && has_handler(&action))) return;
    installed_before = true;
    page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    displaced = action;
    action.sa_sigaction = on_bus_error;
    action.sa_flags = (int)((action.sa_flags | SA_SIGINFO) & ~SA_RESETHAND);
    sigaction(SIGBUS, &action, NULL);
}

static PyObject *watch_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    int descriptor;
    PyObject *make_error;
    if (!PyArg_ParseTuple(arguments, "iO", &descriptor, &make_error)) return NULL;
    Watch *self = (Watch *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->make_error = Py_NewRef(make_error);
    struct stat status;
    if ((self->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0)) < 0 || fstat(descriptor, &status) < 0) {
        PyErr_SetFromErrno(PyExc_OSError);
        Py_DECREF(self);
        return NULL;
    }
    self->size = status.st_size, self->modified = status.st_mtim;
    return (PyObject *)self;
}

static void watch_dealloc(PyObject *object) {
    Watch *self = (Watch *)object;
    if (self->covered) self->covered->size = 0;
    if (self->descriptor >= 0) close(self->descriptor);
    Py_XDECREF(self->make_error);
    bp_free_object(object);
}

static PyObject *watch_cover(PyObject *object, PyObject *mapping) {
    Watch *self = (Watch *)object;
    if (self->covered) return PyErr_Format(PyExc_ValueError, "it covers a mapping already");
    region *vacant = regions;
    while (vacant && vacant->size) vacant = vacant->next;
    if (!vacant) {
        if (!(vacant = calloc(1, sizeof *vacant))) return PyErr_NoMemory();
        vacant->next = regions;
        regions = vacant;
    }
    Py_buffer view;
    if (PyObject_GetBuffer(mapping, &view, PyBUF_SIMPLE) < 0) return NULL;
    install_handler();
    vacant->faulted = false;
    vacant->start = (uintptr_t)view.buf;
    vacant->size = (uintptr_t)view.len;
    self->covered = vacant;
    PyBuffer_Release(&view);
    Py_RETURN_NONE;
}

/* The time of the last status change is of no use: it also moves when a linker unlinks the file, which is harmless. */
static bool has_changed(const Watch *self) {
    struct stat now;
    return (self->covered && self->covered->faulted) || fstat(self->descriptor, &now) < 0 ||
           now.st_size != self->size || now.st_mtim.tv_sec != self->modified.tv_sec ||
           now.st_mtim.tv_nsec != self->modified.tv_nsec;
}

bool bp_unchanged(PyObject *watch) {
    Watch *self = (Watch *)watch;
    if (!self || !(self->changed = self->changed || has_changed(self))) return true;
    PyErr_Clear();
    PyObject *error = PyObject_CallNoArgs(self->make_error);
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return false;
}

PyObject *bp_call_watched(PyObject *watch, PyCFunction method, PyObject *self, PyObject *arguments) {
    if (!bp_unchanged(watch)) return NULL;
    PyObject *result = method(self, arguments);
    if (!bp_unchanged(watch)) Py_CLEAR(result);
    return result;
}

static PyObject *watch_check(PyObject *self, PyObject *Py_UNUSED(none)) {
    return bp_unchanged(self) ? Py_NewRef(Py_None) : NULL;
}

PyTypeObject *bp_watch_type;

bool bp_add_watch(PyObject *module) {
    static PyMethodDef methods[] = {
        {"cover", watch_cover, METH_O, NULL}, {"check", watch_check, METH_NOARGS, NULL}, {0}};
    static PyType_Slot slots[] = {
        {Py_tp_new, watch_new}, {Py_tp_dealloc, watch_dealloc}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"boltprof._native._core.Watch", sizeof(Watch), 0, Py_TPFLAGS_DEFAULT, slots};
    return (bp_watch_type = bp_add_type(module, &spec)) != NULL;
}
