#include "tracer/devices/offering.h"

#include "common/loader.h"
#include "common/text.h"
#include "tracer/core/imports.h"
#include "tracer/core/recorder.h"

#define BACK_ENDS "libpoptrace-devices.so"
#define CUDA_VARIABLE "CUDA_INJECTION64_PATH"
#define OPENCL_VARIABLE "OPENCL_LAYERS"

/* The C library's. A shell has its own, which must not be called before its main. */
static __typeof__(setenv) *set_variable;
static __typeof__(unsetenv) *unset_variable;

static bool cuda_has_other_tool;

static bool names_other_tool(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value && !text_ends(value, "/" BACK_ENDS);
}

static void offer(const char *variable, const char *path)
{
    if (!names_other_tool(variable))
        set_variable(variable, path, 1);
}

/* The last layer of the list is the nearest to the application. */
static void offer_to_opencl(const char *path)
{
    const char *layers = getenv(OPENCL_VARIABLE);
    if (layers && strstr(layers, "/" BACK_ENDS))
        return;
    char *all = text_format("%s%s%s", layers ? layers : "", layers && *layers ? ":" : "", path);
    if (all)
        set_variable(OPENCL_VARIABLE, all, 1);
    free(all);
}

/* Kokkos aborts if its variable and the older one differ, and a parent may have set the first. */
static void offer_to_kokkos(const char *path)
{
    static const char variable[] = "KOKKOS_TOOLS_LIBS";
    if (!getenv("KOKKOS_PROFILE_LIBRARY"))
        offer(variable, path);
    else if (!names_other_tool(variable))
        unset_variable(variable);
}

__attribute__((constructor)) static void offer_to_all(void)
{
    static char own[PATH_MAX], folder[PATH_MAX], path[PATH_MAX];
    KEEPING_ERRNO;
    struct module module;
    if (settings_has_flag(SETTING_NO_DEVICES) || !module_find((uintptr_t)own, &module) ||
        !LOAD_FUNCTION(set_variable, RTLD_NEXT, "setenv") ||
        !LOAD_FUNCTION(unset_variable, RTLD_NEXT, "unsetenv"))
        return;
    path_make_absolute(own, module.name);
    path_folder(folder, own);
    if (!path_join(path, folder, BACK_ENDS) || !path_exists(path))
        return;
    cuda_has_other_tool = names_other_tool(CUDA_VARIABLE);
    if (HAVE_CUPTI)
        offer(CUDA_VARIABLE, path);
    if (HAVE_NVTX)
        offer("NVTX_INJECTION64_PATH", path);
    if (HAVE_OPENCL)
        offer_to_opencl(path);
    offer_to_kokkos(path);
}

static bool is_cuda_driver(void *unused UNUSED, const struct module *module)
{
    return text_starts(path_name(module->name), "libcuda.so");
}

/* An MPI library may load the driver for a program that has no use for it. So a build without CUPTI
 * says nothing. */
const char *offering_missed_cuda(void)
{
    return cuda_has_other_tool && modules_visit(is_cuda_driver, NULL)
               ? "CUDA is not recorded, as " CUDA_VARIABLE " names another tool"
               : NULL;
}

/* A loader that knows layers has the name of their variable among its constants. */
__attribute__((no_sanitize("address"))) static bool is_deaf_loader(void *unused UNUSED,
                                                                   const struct module *module)
{
    if (!text_starts(path_name(module->name), "libOpenCL"))
        return false;
    for (size_t i = 0; HAVE_OPENCL && i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_R &&
            memmem((const void *)(module->bias + segment->p_vaddr), segment->p_filesz,
                   OPENCL_VARIABLE, strlen(OPENCL_VARIABLE)))
            return false;
    }
    return true;
}

static bool is_launch(void *unused UNUSED, const struct import *import)
{
    return strcmp(import->name, "clEnqueueNDRangeKernel") == 0;
}

static bool launches_kernels(void *unused, const struct module *module)
{
    return !text_starts(path_name(module->name), "libOpenCL") &&
           imports_visit(module, is_launch, unused);
}

const char *offering_missed_opencl(void)
{
    if (!modules_visit(is_deaf_loader, NULL) || !modules_visit(launches_kernels, NULL))
        return NULL;
    return HAVE_OPENCL
               ? "OpenCL is not recorded, as this libOpenCL knows no layers; put ocl-icd 2.3 "
                 "or later into LD_LIBRARY_PATH"
               : "OpenCL is not recorded, as poptrace was built without its headers";
}
