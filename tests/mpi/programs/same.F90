! The program of same.cpp. BINDING is 77 for mpif.h, 90 for `use mpi` and 8 for `use mpi_f08`.
#include "poptrace.f90"

program same
  use poptrace
#if BINDING == 8
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(2)
  type(MPI_Comm) :: copy
#else
#if BINDING == 90
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: requests(2), copy
#endif
  integer :: rank, total, step, error
  integer, volatile :: got
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)
  do step = 1, 3
    call poptrace_begin("step")
    call MPI_Irecv(got, 1, MPI_INTEGER, MPI_ANY_SOURCE, 5, copy, requests(1), error)
    call MPI_Isend(rank, 1, MPI_INTEGER, 1 - rank, 5, copy, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    call MPI_Allreduce(MPI_IN_PLACE, got, 1, MPI_INTEGER, MPI_SUM, copy, error)
    call MPI_Allreduce(got, total, 1, MPI_INTEGER, MPI_SUM, copy, error)
    call MPI_Barrier(MPI_COMM_WORLD, error)
    call poptrace_end("step")
  end do
  call MPI_Comm_free(copy, error)
  print '(i0)', total
  call MPI_Finalize(error)
end program same
