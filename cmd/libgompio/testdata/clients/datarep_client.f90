! Writes 1, 2, 3 to the file named by the first argument, each as one byte with an offset added.
module bytes
  implicit none
  include 'mpif.h'
contains
  subroutine narrow(memory, datatype, count, file, position, state, error)
    integer :: memory(*), datatype, count, error
    integer(1) :: file(*)
    integer(MPI_OFFSET_KIND) :: position
    integer(MPI_ADDRESS_KIND) :: state
    file(1:count) = int(memory(position + 1:position + count) + state, 1)
    error = merge(MPI_SUCCESS, MPI_ERR_TYPE, datatype == MPI_INTEGER)
  end subroutine

  subroutine one_byte(datatype, extent, state, error)
    integer :: datatype, error
    integer(MPI_ADDRESS_KIND) :: extent, state
    extent = 1
    error = MPI_SUCCESS
  end subroutine
end module

program client
  use bytes
  implicit none
  integer :: file, error
  integer(MPI_ADDRESS_KIND) :: offset = 64
  character(4096) :: name

  call MPI_Init(error)
  call get_command_argument(1, name)
  call MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL, error)
  call MPI_Register_datarep('narrow', MPI_CONVERSION_FN_NULL, narrow, one_byte, offset, error)
  call MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_WRONLY + MPI_MODE_CREATE, MPI_INFO_NULL, file, error)
  call MPI_File_set_view(file, 0_MPI_OFFSET_KIND, MPI_INTEGER, MPI_INTEGER, 'narrow', MPI_INFO_NULL, error)
  call MPI_File_write(file, [1, 2, 3], 3, MPI_INTEGER, MPI_STATUS_IGNORE, error)
  call MPI_File_close(file, error)
  call MPI_Finalize(error)
end program
