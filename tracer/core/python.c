#include "tracer/core/python.h"

#include "common/loader.h"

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

/* Gives the source of a named frame + 1, or 0. */
static uint32_t define(void *code, int line)
{
    void *pending[3];
    api.PyErr_Fetch(&pending[0], &pending[1], &pending[2]);
    void *function = api.PyObject_GetAttrString(code, "co_name");
    void *file = function ? api.PyObject_GetAttrString(code, "co_filename") : NULL;
    const char *function_name = file ? api.PyUnicode_AsUTF8AndSize(function, NULL) : NULL;
    const char *file_name = function_name ? api.PyUnicode_AsUTF8AndSize(file, NULL) : NULL;
    uint32_t source = NO_ID;
    if (file_name) {
        pthread_mutex_lock(&recorder.definitions);
        source = sites_name_frame(
                     &(struct frame_source){function_name, file_name, 0, file_name, (uint32_t)line})
                     .source;
        pthread_mutex_unlock(&recorder.definitions);
    }
    api.Py_DecRef(function);
    api.Py_DecRef(file);
    api.PyErr_Restore(pending[0], pending[1], pending[2]);
    return source + 1;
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
static uint32_t ask_the_api(void)
{
    enum { MOST_LINES = 50000 };
    static struct map lines;
    if (!python_is_available() || !is_only_thread())
        return 0;
    KEEPING_ERRNO;
    int lock = api.PyGILState_Ensure();
    void *frame = api.PyEval_GetFrame();
    uint64_t known = 1;
    if (frame) {
        void *code = api.PyFrame_GetCode(frame);
        int line = api.PyFrame_GetLineNumber(frame);
        size_t remembered = lines.count;
        known = map_get(&lines, (uintptr_t)code, (uint32_t)line);
        if (!known && (known = (uint64_t)define(code, line) + 1) && remembered < MOST_LINES)
            map_put(&lines, (uintptr_t)code, (uint32_t)line, known);
        /* A new entry keeps its reference to the code object, so that its address is never reused.
         */
        if (lines.count == remembered)
            api.Py_DecRef(code);
    }
    api.PyGILState_Release(lock);
    return (uint32_t)known - 1;
}

void python_path_read(struct python_path *path, size_t depth, bool is_from_mpi4py)
{
    bool is_known = python_frames_start();
    path->hash = path->named = !is_known && is_from_mpi4py ? ask_the_api() : 0;
    path->count = python_frames_read(NULL, path->frames, depth);
    for (size_t i = 0; i < path->count; i++)
        path->hash = hash_pair(path->hash + path->frames[i].code,
                               (uint64_t)path->frames[i].fingerprint << 32 |
                                   (uint32_t)path->frames[i].offset);
}

size_t python_path_name(const struct python_path *path, struct path_frame *frames)
{
    if (path->named)
        frames[0] = (struct path_frame){.source = path->named - 1, .is_named = true};
    for (size_t i = 0; i < path->count; i++)
        frames[i] = python_frame_name(path->frames[i], true);
    return path->named ? 1 : path->count;
}
