! A procedure of a module, whose symbol has the compiler's decoration.
module grid
  use iso_c_binding
  implicit none
  interface
    integer(c_int) function cuInit(flags) bind(c, name="cuInit")
      import
      integer(c_int), value :: flags
    end function
    integer(c_int) function retain(context, device) bind(c, name="cuDevicePrimaryCtxRetain")
      import
      type(c_ptr) :: context
      integer(c_int), value :: device
    end function
    integer(c_int) function set_current(context) bind(c, name="cuCtxSetCurrent")
      import
      type(c_ptr), value :: context
    end function
    integer(c_int) function take(address, bytes) bind(c, name="cuMemAlloc_v2")
      import
      type(c_ptr) :: address
      integer(c_size_t), value :: bytes
    end function
  end interface
contains
  subroutine refine()
    type(c_ptr) :: cells
    if (take(cells, 104857600_c_size_t) /= 0) stop 1
  end subroutine
end module

program solver
  use grid
  type(c_ptr) :: context
  if (cuInit(0) /= 0) stop 1
  if (retain(context, 0) /= 0) stop 1
  if (set_current(context) /= 0) stop 1
  call refine()
end program
