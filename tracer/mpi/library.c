#include "tracer/mpi/library.h"

#include "formats/base/files.h"
#include "formats/base/loader.h"
#include "formats/base/names.h"
#include "formats/base/text.h"

#include <link.h>

/* Every MPI has it, and we do not export it. */
#define LANDMARK "MPI_Get_version"

struct abi abi = {.handle_bytes = sizeof(word), .unsupported = 1};
struct queries mpi;

static int list_object(struct dl_phdr_info *object, size_t size, void *names)
{
    (void)size;
    if (strstr(path_name(object->dlpi_name), "mpi"))
        names_add(names, object->dlpi_name);
    return 0;
}

/* Python loads libmpi late and with local scope, where RTLD_NEXT does not look. */
static void *find_library(void)
{
    static void *found;
    void *library = __atomic_load_n(&found, __ATOMIC_ACQUIRE);
    if (library)
        return library;
    struct names candidates = {0};
    dl_iterate_phdr(list_object, &candidates);
    void *landmark = dlsym(RTLD_NEXT, "P" LANDMARK);
    for (size_t i = 0; !landmark && i < candidates.count; i++) {
        void *candidate = dlopen(names_text(&candidates, i), RTLD_LAZY | RTLD_NOLOAD);
        landmark = candidate ? dlsym(candidate, "P" LANDMARK) : NULL;
        if (candidate && !landmark)
            library = !library && dlsym(candidate, "MPI_Init") ? candidate : library;
    }
    names_free(&candidates);
    Dl_info place;
    if (landmark && dladdr(landmark, &place))
        library = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    __atomic_store_n(&found, library, __ATOMIC_RELEASE);
    return library;
}

void *library_next_symbol(const char *name)
{
    void *symbol = dlsym(RTLD_NEXT, name);
    void *library = symbol ? NULL : find_library();
    return library ? dlsym(library, name) : symbol;
}

/* The executable may have a copy of the object, which is then the one in use. */
static word address_of(const char *name)
{
    void *object = dlsym(RTLD_DEFAULT, name);
    return (word)(object ? object : dlsym(find_library(), name));
}

#define BIND(name) LOAD_FUNCTION(mpi.name, library, "PMPI_" #name)

static bool bind_queries(void *library)
{
    (void)BIND(Group_from_session_pset);
    return BIND(Comm_rank) && BIND(Comm_size) && BIND(Comm_test_inter) && BIND(Comm_group) &&
           BIND(Comm_remote_group) && BIND(Comm_get_parent) && BIND(Comm_create_keyval) &&
           BIND(Comm_set_attr) && BIND(Group_size) && BIND(Group_rank) &&
           BIND(Group_translate_ranks) && BIND(Group_free) && BIND(Win_get_group) &&
           BIND(Type_size_x) && BIND(Query_thread) && BIND(Topo_test) && BIND(Cartdim_get) &&
           BIND(Cart_shift) && BIND(Graph_neighbors_count) && BIND(Graph_neighbors) &&
           BIND(Dist_graph_neighbors_count) && BIND(Dist_graph_neighbors);
}

static bool is_of_mpich_kin(const char *version)
{
    static const char *const kin[] = {"MPICH", "MVAPICH", "Intel(R) MPI"};
    for (size_t i = 0; i < COUNT_OF(kin); i++)
        if (strstr(version, kin[i]))
            return true;
    return false;
}

bool library_identify(struct error *error)
{
    static char version[8192 + 1];
    int (*get_version)(char *, int *);
    int length;
    Dl_info place;
    void *library = find_library();
    if (!library || !LOAD_FUNCTION(get_version, library, "PMPI_Get_library_version") ||
        get_version(version, &length) != 0 || !dladdr(dlsym(library, "P" LANDMARK), &place) ||
        !bind_queries(library))
        return FAIL(error, "the MPI library is of an unknown kind");
    /* Both families can also be built for the standard interface of MPI 5, which is a third one. */
    bool standard = strstr(path_name(place.dli_fname), "_abi") != NULL;
    bool open_mpi = !standard && address_of("ompi_mpi_comm_world");
    bool mpich = !standard && !open_mpi && is_of_mpich_kin(version);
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
        return FAIL(error, "the application uses %s, and this poptrace was built without --with-%s",
                    open_mpi ? "Open MPI" : "MPICH", open_mpi ? "openmpi" : "mpich");
    return FAIL(error, "%s is neither Open MPI nor compatible with MPICH",
                path_name(place.dli_fname));
}
