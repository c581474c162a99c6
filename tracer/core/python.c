#include "tracer/core/python.h"

#include "common/loader.h"
#include "common/text.h"
#include "tracer/core/sites.h"

static struct {
    int (*Py_IsInitialized)(void);
    void *(*PyGILState_GetThisThreadState)(void);
    void *(*PyInterpreterState_Main)(void);
    void *(*PyInterpreterState_ThreadHead)(void *);
    void *(*PyThreadState_Next)(void *);
    int (*PyGILState_Ensure)(void);
    void (*PyGILState_Release)(int);
    void *(*PyEval_GetFrame)(void);
    void *(*PyFrame_GetCode)(void *);
    int (*PyFrame_GetLineNumber)(void *);
    void *(*PyObject_GetAttrString)(void *, const char *);
    const char *(*PyUnicode_AsUTF8AndSize)(void *, void *);
    void (*Py_DecRef)(void *);
    void (*PyErr_Fetch)(void **, void **, void **);
    void (*PyErr_Restore)(void *, void *, void *);
} api;

static bool available;

#define BIND(name) LOAD_FUNCTION(api.name, RTLD_DEFAULT, #name)

static void bind_api(void)
{
    available = BIND(Py_IsInitialized) && BIND(PyGILState_GetThisThreadState) &&
                BIND(PyInterpreterState_Main) && BIND(PyInterpreterState_ThreadHead) &&
                BIND(PyThreadState_Next) && BIND(PyGILState_Ensure) && BIND(PyGILState_Release) &&
                BIND(PyEval_GetFrame) && BIND(PyFrame_GetCode) && BIND(PyFrame_GetLineNumber) &&
                BIND(PyObject_GetAttrString) && BIND(PyUnicode_AsUTF8AndSize) && BIND(Py_DecRef) &&
                BIND(PyErr_Fetch) && BIND(PyErr_Restore);
}

bool python_is_available(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_api);
    return available;
}

static uint32_t define(void *code, int line)
{
    void *pending[3];
    api.PyErr_Fetch(&pending[0], &pending[1], &pending[2]);
    void *function = api.PyObject_GetAttrString(code, "co_name");
    void *file = function ? api.PyObject_GetAttrString(code, "co_filename") : NULL;
    const char *function_name = file ? api.PyUnicode_AsUTF8AndSize(function, NULL) : NULL;
    const char *file_name = function_name ? api.PyUnicode_AsUTF8AndSize(file, NULL) : NULL;
    char text[1024];
    if (file_name)
        TEXT_PRINT(text, "%s (%s:%d)", function_name, path_name(file_name), line);
    api.Py_DecRef(function);
    api.Py_DecRef(file);
    api.PyErr_Restore(pending[0], pending[1], pending[2]);
    return file_name ? site_of_text(text) : 0;
}

/* Reads only the interpreter's state and the thread's own, which needs no lock. */
static bool is_only_thread(void)
{
    void *own = api.Py_IsInitialized() ? api.PyGILState_GetThisThreadState() : NULL;
    return own && api.PyInterpreterState_ThreadHead(api.PyInterpreterState_Main()) == own &&
           !api.PyThreadState_Next(own);
}

/* mpi4py has just released the global interpreter lock, which we need. With several Python threads
 * another could keep it for long, or until this very MPI call is made, so they get no site. */
uint32_t python_site(struct recording_thread *thread)
{
    if (!is_only_thread())
        return 0;
    int lock = api.PyGILState_Ensure();
    void *frame = api.PyEval_GetFrame();
    uint64_t known = 1;
    if (frame) {
        void *code = api.PyFrame_GetCode(frame);
        int line = api.PyFrame_GetLineNumber(frame);
        uint64_t key = SITE_IN_PYTHON | (uint32_t)line;
        size_t remembered = thread->sites.count;
        known = map_get(&thread->sites, (uintptr_t)code, key);
        if (!known)
            site_remember(thread, (uintptr_t)code, key, known = (uint64_t)define(code, line) + 1);
        /* A new entry keeps its reference to the code object, so that its address is never
         * reused. */
        if (thread->sites.count == remembered)
            api.Py_DecRef(code);
    }
    api.PyGILState_Release(lock);
    return (uint32_t)known - 1;
}
