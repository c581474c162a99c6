#include "tracer/mpi/library.h"

#include "common/array.h"
#include "common/files.h"
#include "common/loader.h"
#include "tracer/core/lookup.h"
#include "tracer/mpi/forwarding.h"

#define USE_KNOWN_MPI "link the program with Open MPI, MPICH or a library made from one of them"

struct abi abi = {.handle_bytes = sizeof(word), .unsupported = 1};
struct queries mpi;

/* The address of one of the library's variables. If the executable has a copy of it (a copy
 * relocation), that is the one in use. */
static word address_of(const char *name)
{
    void *own = lookup_in(forwarding_library(), name), *first = lookup_in(RTLD_DEFAULT, name);
    return (word)(own && first && lookup_is_permanent(first) ? first : own);
}

#define BIND(name) LOAD_FUNCTION(mpi.name, library, "PMPI_" #name)

static bool bind_queries(void *library)
{
    (void)BIND(Group_from_session_pset);
    return BIND(Initialized) && BIND(Comm_rank) && BIND(Comm_size) && BIND(Comm_test_inter) &&
           BIND(Comm_group) && BIND(Comm_remote_group) && BIND(Comm_get_parent) &&
           BIND(Comm_create_keyval) && BIND(Comm_set_attr) && BIND(Group_size) &&
           BIND(Group_rank) && BIND(Group_translate_ranks) && BIND(Group_free) &&
           BIND(Win_get_group) && BIND(Type_size_x) && BIND(Query_thread) && BIND(Error_class) &&
           BIND(Topo_test) && BIND(Cartdim_get) && BIND(Cart_shift) &&
           BIND(Graph_neighbors_count) && BIND(Graph_neighbors) &&
           BIND(Dist_graph_neighbors_count) && BIND(Dist_graph_neighbors);
}

static char version[8192 + 1];

const char *library_name(void)
{
    version[strcspn(version, ",\n")] = '\0';
    for (char *tab = version; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return version;
}

static bool is_of_mpich_family(void)
{
    static const char *const family[] = {"MPICH", "MVAPICH", "Intel(R) MPI"};
    for (size_t i = 0; i < COUNT_OF(family); i++)
        if (strstr(version, family[i]))
            return true;
    return false;
}

bool library_identify(const void *start_function, struct error *error)
{
    int (*get_version)(char *, int *);
    int length;
    Dl_info place;
    void *library = forwarding_library();
    if (!dladdr(library ? lookup_in(library, "PMPI_Init") : start_function, &place))
        return FAIL(error, "the MPI library is of an unknown kind");
    if (!library || !LOAD_FUNCTION(get_version, library, "PMPI_Get_library_version") ||
        get_version(version, &length) != 0 || !bind_queries(library))
        return FAIL(error,
                    "the MPI in %s is of an unknown kind, or a serial stand-in; " USE_KNOWN_MPI,
                    path_name(place.dli_fname));
    /* Both families can also be built for the standard interface of MPI 5, which is a third one. */
    bool standard = strstr(path_name(place.dli_fname), "_abi") != NULL;
    bool open_mpi = !standard && address_of("ompi_mpi_comm_world");
    bool mpich = !standard && !open_mpi && is_of_mpich_family();
#if HAVE_OPENMPI
    if (open_mpi)
        abi_facts_openmpi(&abi, address_of);
#endif
#if HAVE_MPICH
    if (mpich)
        abi_facts_mpich(&abi, address_of);
#endif
    if (abi.read_status)
        return true;
    if (open_mpi || mpich)
        return FAIL(error,
                    "the application uses %s, which this poptrace was built without; configure it "
                    "with --with-%s",
                    open_mpi ? "Open MPI" : "MPICH", open_mpi ? "openmpi" : "mpich");
    return FAIL(error, "%s has %s; " USE_KNOWN_MPI, path_name(place.dli_fname),
                standard ? "the standard ABI of MPI 5, which cannot be recorded"
                         : "an unknown ABI");
}
