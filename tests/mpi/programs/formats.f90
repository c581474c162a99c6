! Each mode spends nearly all its time in one thing: formatting for a file, or something else.
program formats
    implicit none
    integer :: i, j
    double precision :: row(200)
    character(len=20) :: mode, text
    namelist /group/ row

    call get_command_argument(1, mode)
    call random_number(row)
    open (10, file='out', form=merge('unformatted', 'formatted  ', mode == 'strings'))
    do i = 1, 400
        if (mode == 'rows') write (10, '(*(es16.8))') row
        if (mode == 'items') write (10, '(*(es16.8))') (row(j)*i, j=1, 200)
        if (mode == 'namelist') write (10, nml=group)
        if (mode == 'functions') write (10, '(*(es16.8))') (slow(j), j=1, 4)
        if (mode /= 'strings') cycle
        do j = 1, 200
            write (text, '(es16.8)') row(j)
        end do
        write (10) row
    end do
    close (10)
contains
    double precision function slow(first)
        integer, intent(in) :: first
        integer :: k
        slow = 0
        do k = first, 5000
            slow = slow + sin(dble(k))
        end do
    end function
end program
