// File errors reach a C++ program: as exceptions, and through a handler of its own.
#include <mpi.h>

#include <cstdio>

static int calls, seen;
static MPI_File seen_file;

static void note(MPI::File &file, int *code, ...) { calls++, seen = MPI::Get_error_class(*code), seen_file = file; }

int main(int, char **argv) {
    MPI::Init();
    MPI::File file = MPI::File::Open(MPI::COMM_WORLD, argv[1], MPI::MODE_CREATE | MPI::MODE_RDWR, MPI::INFO_NULL);
    int thrown = MPI_SUCCESS;
    file.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
    try {
        file.Write_at(-1, "x", 1, MPI::CHAR);
    } catch (MPI::Exception &e) {
        thrown = e.Get_error_class();
    }
#if defined OPEN_MPI && !OMPI_HAVE_CXX_EXCEPTION_SUPPORT // Its handler then only notes the code.
    thrown = MPI::Get_error_class(MPI::mpi_errno);
#endif
    file.Set_errhandler(MPI::File::Create_errhandler(note));
    file.Write_at(-1, "x", 1, MPI::CHAR);
    bool right = thrown == MPI_ERR_ARG && calls == 1 && seen == MPI_ERR_ARG && seen_file == (MPI_File) file;
    if (right) std::puts("ok");
    else std::printf("thrown %d, calls %d, seen %d\n", thrown, calls, seen);
    file.Close();
    MPI::Finalize();
    return !right;
}
