! Named regions for poptrace: `poptrace analyze --region NAME` gives the table of one.
!
!     use poptrace
!     call poptrace_begin("solver")
!     ...
!     call poptrace_end("solver")
!
! Compile this file with the program. There is nothing to link (with glibc before 2.34, -ldl).
! Without the recorder a call is one test of a flag.
module poptrace
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: poptrace_begin, poptrace_end

  abstract interface
    subroutine region_hook(name, begins) bind(c)
      import :: c_char, c_int
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: begins
    end subroutine region_hook
  end interface

  interface
    function dlsym(library, name) bind(c, name="dlsym")
      import :: c_ptr, c_char, c_funptr
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*)
      type(c_funptr) :: dlsym
    end function dlsym
  end interface

  logical, save :: absent = .false.
  procedure(region_hook), pointer, save :: hook => null()

contains

  subroutine mark(name, begins)
    character(len=*), intent(in) :: name
    integer(c_int), intent(in) :: begins
    type(c_funptr) :: found
    if (.not. associated(hook)) then
      found = dlsym(c_null_ptr, "poptrace_region_v1" // c_null_char)
      absent = .not. c_associated(found)
      if (absent) return
      call c_f_procpointer(found, hook)
    end if
    call hook(trim(name) // c_null_char, begins)
  end subroutine mark

  subroutine poptrace_begin(name)
    character(len=*), intent(in) :: name
    if (.not. absent) call mark(name, 1_c_int)
  end subroutine poptrace_begin

  subroutine poptrace_end(name)
    character(len=*), intent(in) :: name
    if (.not. absent) call mark(name, 0_c_int)
  end subroutine poptrace_end

end module poptrace
