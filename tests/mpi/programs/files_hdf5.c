/* All ranks write their parts of a dataset to one HDF5 file through MPI-IO, and read them back.
 * Each also writes a file of its own, which HDF5 does through POSIX. */
#include <hdf5.h>
#include <mpi.h>
#include <stdio.h>

enum { COUNT = 100000 };

static double values[COUNT];

static int use_file(const char *name, hid_t access, hid_t transfer, int part, int parts)
{
    hsize_t count = COUNT, all = count * (hsize_t)parts, first = count * (hsize_t)part;
    hid_t file = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access),
          whole = H5Screate_simple(1, &all, NULL), own = H5Screate_simple(1, &count, NULL),
          set = H5Dcreate2(file, "field", H5T_NATIVE_DOUBLE, whole, H5P_DEFAULT, H5P_DEFAULT,
                           H5P_DEFAULT);
    return H5Sselect_hyperslab(whole, H5S_SELECT_SET, &first, NULL, &count, NULL) < 0 ||
           H5Dwrite(set, H5T_NATIVE_DOUBLE, own, whole, transfer, values) < 0 ||
           H5Dread(set, H5T_NATIVE_DOUBLE, own, whole, transfer, values) < 0 || H5Dclose(set) < 0 ||
           H5Fclose(file) < 0;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    char name[32];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    snprintf(name, sizeof name, "data/own.%d.h5", rank);
    int failed = use_file("data/shared.h5", access, transfer, rank, ranks) ||
                 use_file(name, H5P_DEFAULT, H5P_DEFAULT, 0, 1);
    H5Pclose(access);
    MPI_Finalize();
    return failed;
}
