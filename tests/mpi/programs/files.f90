! Each rank writes a formatted file, an unformatted one and one of direct access, and reads them back.
program files
    use mpi
    implicit none
    integer :: rank, status, i
    double precision :: field(50000), value
    character(len=1) :: digit

    call MPI_Init(status)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
    write (digit, '(i1)') rank
    field = 1.5d0
    open (10, file='data/text.'//digit)
    open (11, file='data/records.'//digit, form='unformatted')
    open (12, file='data/direct.'//digit, form='unformatted', access='direct', recl=800)
    do i = 1, 20000
        write (10, *) field(i)
    end do
    do i = 1, 5
        write (11) field
        write (12, rec=7*i) field(1:100)
    end do
    rewind (10)
    rewind (11)
    do i = 1, 9000
        read (10, *) value
    end do
    read (11) field
    read (12, rec=14) field(1:100)
    close (10)
    close (11)
    close (12)
    call MPI_Finalize(status)
end program
