! Writes the file named by the first argument, through mpif.h or, with -DF08, through mpi_f08.
#ifdef F08
#define HANDLE(kind) type(kind)
#define STATUS type(MPI_Status)
#else
#define HANDLE(kind) integer
#define STATUS integer, dimension(MPI_STATUS_SIZE)
#endif

module errors
#ifdef F08
  use mpi_f08
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: noted = 0
  HANDLE(MPI_File) :: noted_file
contains
  subroutine note(file, code)
    HANDLE(MPI_File) :: file
    integer :: code, error
    noted_file = file
    call MPI_Error_class(code, noted, error)
  end subroutine
end module

program client
  use errors
  implicit none
  HANDLE(MPI_File) :: file
  HANDLE(MPI_Datatype) :: rows
  HANDLE(MPI_Request) :: request
  HANDLE(MPI_Errhandler) :: handler
  STATUS :: status
  integer :: rank, ranks, error, i, count
  integer(MPI_OFFSET_KIND), parameter :: zero = 0
  double precision, asynchronous :: block(40), back(40)
  character(4096) :: name

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call get_command_argument(1, name)
  block = [(100 * rank + i, i = 1, 40)]
  call MPI_Type_create_subarray(2, [5 * ranks, 8], [5, 8], [5 * rank, 0], MPI_ORDER_FORTRAN, &
                                MPI_DOUBLE_PRECISION, rows, error)
  call MPI_Type_commit(rows, error)

  call MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL, error)
  call MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_RDWR + MPI_MODE_CREATE, MPI_INFO_NULL, file, error)
  call MPI_File_set_view(file, zero, MPI_DOUBLE_PRECISION, rows, 'native', MPI_INFO_NULL, error)
  call MPI_File_write_all(file, block, 40, MPI_DOUBLE_PRECISION, status, error)
  call MPI_File_iwrite(file, block, 40, MPI_DOUBLE_PRECISION, request, error)
  call MPI_Wait(request, status, error)
  call MPI_File_read_at_all(file, zero + 40, back, 40, MPI_DOUBLE_PRECISION, status, error)
  call MPI_Get_count(status, MPI_DOUBLE_PRECISION, count, error)
  if (count /= 40 .or. any(back /= block)) error stop 'wrong data read'

  call MPI_File_create_errhandler(note, handler, error)
  call MPI_File_set_errhandler(file, handler, error)
  call MPI_Errhandler_free(handler, error)
  call MPI_File_call_errhandler(file, MPI_ERR_QUOTA, error)
  if (noted /= MPI_ERR_QUOTA .or. noted_file /= file) error stop 'the handler was not called'

  call MPI_File_close(file, error)
  if (file /= MPI_FILE_NULL) error stop 'the handle is not null after close'
  call MPI_Finalize(error)
end program
