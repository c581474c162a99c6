/* papi_probe EVENT...: succeeds if PAPI can count all these events on this machine. */
#include <papi.h>

int main(int argc, char **argv)
{
    int set = PAPI_NULL;
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
        PAPI_create_eventset(&set) != PAPI_OK)
        return 1;
    for (int i = 1; i < argc; i++)
        if (PAPI_add_named_event(set, argv[i]) != PAPI_OK)
            return 1;
    return PAPI_start(set) != PAPI_OK;
}
