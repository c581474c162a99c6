#include "tracer/devices/back_ends/host.h"

#include "common/loader.h"

const struct device_host *host;

__attribute__((constructor)) static void find_host(void)
{
    __typeof__(poptrace_device_host_v1) *give_host;
    if (LOAD_FUNCTION(give_host, RTLD_DEFAULT, DEVICE_HOST_SYMBOL))
        host = give_host();
    else
        dlerror();
}
