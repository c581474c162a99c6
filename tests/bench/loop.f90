! loop.c in Fortran.
program loop
  use mpi_f08
  implicit none
  integer :: rank, ranks, step, steps
  character(len=32) :: argument
  double precision, asynchronous :: incoming, outgoing
  double precision :: total, start
  type(MPI_Request) :: requests(2)
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call get_command_argument(1, argument)
  read (argument, *) steps
  outgoing = 1
  call MPI_Barrier(MPI_COMM_WORLD)
  start = MPI_Wtime()
  do step = 1, steps
    call MPI_Irecv(incoming, 1, MPI_DOUBLE_PRECISION, mod(rank + ranks - 1, ranks), 0, MPI_COMM_WORLD, requests(1))
    call MPI_Isend(outgoing, 1, MPI_DOUBLE_PRECISION, mod(rank + 1, ranks), 0, MPI_COMM_WORLD, requests(2))
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call MPI_Allreduce(incoming, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
  end do
  if (rank == 0) print "(f0.2)", (MPI_Wtime() - start) * 1d9 / 4 / steps
  call MPI_Finalize()
end program loop
