/* The layer's entry points, and the calls that are only timed. */
#include "tracer/devices/back_ends/opencl.h"

#include <dlfcn.h>
#include <string.h>

cl_icd_dispatch next;

static _Thread_local bool is_in_call;

struct opencl_call opencl_begin(struct runtime_function *function)
{
    if (is_in_call)
        return (struct opencl_call){0};
    is_in_call = true;
    return (struct opencl_call){true, host->begin_call(function)};
}

void opencl_end(const struct opencl_call *call)
{
    if (!call->is_outermost)
        return;
    host->end_call();
    is_in_call = false;
}

bool opencl_is_in_call(void)
{
    return is_in_call;
}

typedef void CL_CALLBACK on_context_error(const char *, const void *, size_t, void *);
typedef void CL_CALLBACK on_built(cl_program, void *);

/* The calls that can take long, or start the runtime's threads, and launch nothing. */
/* clang-format off */
#define TIMED_FUNCTIONS(ROW)                                                                       \
    ROW(cl_int, clGetPlatformIDs, (cl_uint a, cl_platform_id *b, cl_uint *c), (a, b, c))           \
    ROW(cl_int, clGetDeviceIDs,                                                                    \
        (cl_platform_id a, cl_device_type b, cl_uint c, cl_device_id *d, cl_uint *e),              \
        (a, b, c, d, e))                                                                           \
    ROW(cl_context, clCreateContext,                                                               \
        (const cl_context_properties *a, cl_uint b, const cl_device_id *c, on_context_error *d,    \
         void *e, cl_int *f), (a, b, c, d, e, f))                                                  \
    ROW(cl_context, clCreateContextFromType,                                                       \
        (const cl_context_properties *a, cl_device_type b, on_context_error *c, void *d,           \
         cl_int *e), (a, b, c, d, e))                                                              \
    ROW(cl_mem, clCreateBuffer, (cl_context a, cl_mem_flags b, size_t c, void *d, cl_int *e),      \
        (a, b, c, d, e))                                                                           \
    ROW(cl_mem, clCreateBufferWithProperties,                                                      \
        (cl_context a, const cl_mem_properties *b, cl_mem_flags c, size_t d, void *e, cl_int *f),  \
        (a, b, c, d, e, f))                                                                        \
    ROW(cl_mem, clCreateImage,                                                                     \
        (cl_context a, cl_mem_flags b, const cl_image_format *c, const cl_image_desc *d, void *e,  \
         cl_int *f), (a, b, c, d, e, f))                                                           \
    ROW(cl_mem, clCreateImageWithProperties,                                                       \
        (cl_context a, const cl_mem_properties *b, cl_mem_flags c, const cl_image_format *d,       \
         const cl_image_desc *e, void *f, cl_int *g), (a, b, c, d, e, f, g))                       \
    ROW(cl_mem, clCreateImage2D,                                                                   \
        (cl_context a, cl_mem_flags b, const cl_image_format *c, size_t d, size_t e, size_t f,     \
         void *g, cl_int *h), (a, b, c, d, e, f, g, h))                                            \
    ROW(cl_mem, clCreateImage3D,                                                                   \
        (cl_context a, cl_mem_flags b, const cl_image_format *c, size_t d, size_t e, size_t f,     \
         size_t g, size_t h, void *i, cl_int *j), (a, b, c, d, e, f, g, h, i, j))                  \
    ROW(cl_int, clReleaseMemObject, (cl_mem a), (a))                                               \
    ROW(void *, clSVMAlloc, (cl_context a, cl_svm_mem_flags b, size_t c, cl_uint d), (a, b, c, d)) \
    ROW(cl_program, clCreateProgramWithSource,                                                     \
        (cl_context a, cl_uint b, const char **c, const size_t *d, cl_int *e), (a, b, c, d, e))    \
    ROW(cl_program, clCreateProgramWithBinary,                                                     \
        (cl_context a, cl_uint b, const cl_device_id *c, const size_t *d, const unsigned char **e, \
         cl_int *f, cl_int *g), (a, b, c, d, e, f, g))                                             \
    ROW(cl_program, clCreateProgramWithIL, (cl_context a, const void *b, size_t c, cl_int *d),     \
        (a, b, c, d))                                                                              \
    ROW(cl_int, clBuildProgram,                                                                    \
        (cl_program a, cl_uint b, const cl_device_id *c, const char *d, on_built *e, void *f),     \
        (a, b, c, d, e, f))                                                                        \
    ROW(cl_int, clCompileProgram,                                                                  \
        (cl_program a, cl_uint b, const cl_device_id *c, const char *d, cl_uint e,                 \
         const cl_program *f, const char **g, on_built *h, void *i), (a, b, c, d, e, f, g, h, i))  \
    ROW(cl_program, clLinkProgram,                                                                 \
        (cl_context a, cl_uint b, const cl_device_id *c, const char *d, cl_uint e,                 \
         const cl_program *f, on_built *g, void *h, cl_int *i), (a, b, c, d, e, f, g, h, i))       \
    ROW(cl_int, clGetProgramInfo, (cl_program a, cl_program_info b, size_t c, void *d, size_t *e), \
        (a, b, c, d, e))                                                                           \
    ROW(cl_int, clReleaseProgram, (cl_program a), (a))                                             \
    ROW(cl_kernel, clCreateKernel, (cl_program a, const char *b, cl_int *c), (a, b, c))            \
    ROW(cl_int, clCreateKernelsInProgram, (cl_program a, cl_uint b, cl_kernel *c, cl_uint *d),     \
        (a, b, c, d))                                                                              \
    ROW(cl_int, clFlush, (cl_command_queue a), (a))
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own. */
#define DEFINE_TIMED(result, name, parameters, arguments)                                          \
    static result CL_API_CALL timed_##name parameters                                              \
    {                                                                                              \
        OPENCL_CALL(name, false);                                                                  \
        return next.name arguments;                                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define HOOK_TIMED(result, name, ...) table->name = timed_##name;

TIMED_FUNCTIONS(DEFINE_TIMED)

static void CL_API_CALL free_shared_memory(cl_context context, void *memory)
{
    OPENCL_CALL(clSVMFree, false);
    next.clSVMFree(context, memory);
}

static void hook_all(cl_icd_dispatch *table)
{
    TIMED_FUNCTIONS(HOOK_TIMED)
    table->clSVMFree = free_shared_memory;
    opencl_hook_queues(table);
    opencl_hook_commands(table);
}

ENTRY_POINT cl_int CL_API_CALL clGetLayerInfo(cl_layer_info name, size_t size, void *value,
                                              size_t *needed_size)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (name != CL_LAYER_API_VERSION || (value && size < sizeof version))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, &version, sizeof version);
    if (needed_size)
        *needed_size = sizeof version;
    return CL_SUCCESS;
}

static void keep_loaded(const void *code)
{
    Dl_info place;
    if (dladdr(code, &place) && !dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
        dlerror();
}

/* A process may load libOpenCL again, or a second one: hwloc's plug-in comes and goes with its own.
 * Any of them passes a call on to the driver of its object, so the first is kept and serves all. */
ENTRY_POINT cl_int CL_API_CALL clInitLayer(cl_uint count, const cl_icd_dispatch *target,
                                           cl_uint *own_count, const cl_icd_dispatch **own)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static cl_icd_dispatch hooks; /* the loader fills the gaps from `target` */
    static size_t known_count;
    if (!target || !own_count || !own)
        return CL_INVALID_VALUE;
    if (host)
        keep_loaded(__builtin_return_address(0));
    pthread_mutex_lock(&lock);
    if (!known_count) {
        known_count = MINIMUM(count, sizeof next / sizeof next.clFinish);
        memcpy(&next, target, known_count * sizeof next.clFinish);
        if (host)
            hook_all(&hooks);
    }
    *own_count = (cl_uint)MINIMUM(count, known_count);
    *own = &hooks;
    pthread_mutex_unlock(&lock);
    return CL_SUCCESS;
}
