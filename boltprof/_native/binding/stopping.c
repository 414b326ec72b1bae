/* Ends the process on a signal, after removing the files that are still being written.
 *
 * A handler in Python would not do. It runs only between the main thread's bytecodes, so it waits for any call into C,
 * and for ever if the signal lands just before that thread blocks on a pipe. */
#include "binding/binding.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static pthread_t writer;
static char *_Atomic drafts; /* each path ends in a NUL, and an empty one ends them all */

static void stop(int number) {
    /* Only the writer can be sure not to create a draft after it was removed. */
    if (!pthread_equal(pthread_self(), writer)) {
        int saved_errno = errno;
        pthread_kill(writer, number);
        errno = saved_errno;
        return;
    }
    for (const char *path = drafts; path && *path; path += strlen(path) + 1) unlink(path);
    sigset_t this_one;
    sigemptyset(&this_one);
    sigaddset(&this_one, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &this_one, NULL);
    raise(number);
    _exit(128 + number); /* a container's first process survives its own signals */
}

static PyObject *stop_on(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int number;
    if (!PyArg_ParseTuple(arguments, "i", &number)) return NULL;
    struct sigaction action = {.sa_handler = stop, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    writer = pthread_self();
    if (sigaction(number, &action, NULL) < 0) return PyErr_SetFromErrno(PyExc_OSError);
    Py_RETURN_NONE;
}

static PyObject *remove_on_stop(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *paths;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "y#", &paths, &size)) return NULL;
    char *copy = calloc((size_t)size + 2, 1), *old = drafts;
    if (!copy) return PyErr_NoMemory();
    drafts = memcpy(copy, paths, (size_t)size);
    free(old);
    Py_RETURN_NONE;
}

PyMethodDef bp_stopping_functions[] = {
    {"stop_on", stop_on, METH_VARARGS, NULL}, {"remove_on_stop", remove_on_stop, METH_VARARGS, NULL}, {0}};
