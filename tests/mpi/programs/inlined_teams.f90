! Two routines that each have a parallel region, and that the compiler inlines into one caller.
module stages
    use mpi
    implicit none
    real(8) :: field(1000) = 1
    integer :: error
contains
    subroutine synchronise()
        call MPI_Barrier(MPI_COMM_WORLD, error)
    end subroutine

    subroutine scale()
        integer :: i
        !$omp parallel do num_threads(2)
        do i = 1, size(field)
            field(i) = 2 * field(i)
        end do
        call synchronise()
    end subroutine

    subroutine shift()
        integer :: i
        !$omp parallel do num_threads(2)
        do i = 1, size(field)
            field(i) = field(i) + 1
        end do
    end subroutine

    subroutine advance()
        call scale()
        call shift()
        call synchronise()
    end subroutine
end module

program inlined_teams
    use stages
    implicit none
    call MPI_Init(error)
    call advance()
    call MPI_Finalize(error)
end program
