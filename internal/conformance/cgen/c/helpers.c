/* Each paragraph defines the one name in its first line, using only the paragraphs above it.
   A generated program takes the paragraphs that it needs. */

static MPI_File fh[4];

static MPI_Status status;

static MPI_Offset offset;

static MPI_Aint lb;

static MPI_Aint extent;

static MPI_Datatype etype;

static MPI_Datatype filetype;

static MPI_Info info;

static MPI_Group group;

static char datarep[MPI_MAX_DATAREP_STRING + 1];

static int value;

#define BY_RANK(...) ((const long long[]){__VA_ARGS__}[rank])

static void require(int ok, const char *what) {
    if (!ok) { perror(what); MPI_Abort(MPI_COMM_WORLD, 2); }
}

static MPI_Datatype committed(MPI_Datatype t) { MPI_Type_commit(&t); return t; }

static MPI_Datatype type_contiguous(int count, MPI_Datatype t) {
    MPI_Type_contiguous(count, t, &t);
    return committed(t);
}

static MPI_Datatype type_vector(int count, int length, int stride, MPI_Datatype t) {
    MPI_Type_vector(count, length, stride, t, &t);
    return committed(t);
}

static MPI_Datatype type_hvector(int count, int length, MPI_Aint stride, MPI_Datatype t) {
    MPI_Type_create_hvector(count, length, stride, t, &t);
    return committed(t);
}

static MPI_Datatype type_indexed(int count, int *lengths, int *at, MPI_Datatype t) {
    MPI_Type_indexed(count, lengths, at, t, &t);
    return committed(t);
}

static MPI_Datatype type_hindexed(int count, int *lengths, MPI_Aint *at, MPI_Datatype t) {
    MPI_Type_create_hindexed(count, lengths, at, t, &t);
    return committed(t);
}

static MPI_Datatype type_indexed_block(int count, int length, int *at, MPI_Datatype t) {
    MPI_Type_create_indexed_block(count, length, at, t, &t);
    return committed(t);
}

static MPI_Datatype type_hindexed_block(int count, int length, MPI_Aint *at, MPI_Datatype t) {
    MPI_Type_create_hindexed_block(count, length, at, t, &t);
    return committed(t);
}

static MPI_Datatype type_struct(int count, int *lengths, MPI_Aint *at, MPI_Datatype *types) {
    MPI_Datatype t;
    MPI_Type_create_struct(count, lengths, at, types, &t);
    return committed(t);
}

static MPI_Datatype type_subarray(int n, int *sizes, int *subsizes, int *starts, int order, MPI_Datatype t) {
    MPI_Type_create_subarray(n, sizes, subsizes, starts, order, t, &t);
    return committed(t);
}

static MPI_Datatype type_darray(int ranks, int me, int n, int *sizes, int *how, int *blocks, int *grid, int order, MPI_Datatype t) {
    MPI_Type_create_darray(ranks, me, n, sizes, how, blocks, grid, order, t, &t);
    return committed(t);
}

static MPI_Datatype type_resized(MPI_Datatype t, MPI_Aint lower, MPI_Aint width) {
    MPI_Type_create_resized(t, lower, width, &t);
    return committed(t);
}

static MPI_Datatype type_dup(MPI_Datatype t) {
    MPI_Type_dup(t, &t);
    return committed(t);
}

static MPI_Info hint(MPI_Info hints, const char *key, const char *text) {
    if (hints == MPI_INFO_NULL) MPI_Info_create(&hints);
    MPI_Info_set(hints, key, text);
    return hints;
}

static const void *pattern(long n, long seed) {
    static unsigned char bytes[1 << 20];
    for (long k = 0; k < n; k++) bytes[k] = 1 + (seed + k) % 233;
    return bytes;
}

static const void *ints(long n, long long first, long long step) {
    static int values[1 << 18];
    for (long k = 0; k < n; k++) values[k] = first + k * step;
    return values;
}

/* The file is prepared and inspected without MPI. */
static void set_file(const void *data, long n) {
    FILE *file = fopen(path, "wb");
    require(file && (long)fwrite(data, 1, n, file) == n && !fclose(file), path);
}

static void truncate_file(long long size) {
    FILE *file = fopen(path, "ab");
    require(file && !ftruncate(fileno(file), size) && !fclose(file), path);
}

struct buffer { unsigned char *memory, *original; long long size; MPI_Datatype type; MPI_Request request; };

static struct buffer buf[17];

/* Bytes that the data does not cover hold 0xee; of a huge buffer, only the first are touched. */
static void prepare(struct buffer *b, MPI_Datatype type, long long size, const void *data, long n) {
    long long touched = data || size < 65536 ? size : 65536;
    free(b->memory);
    free(b->original);
    *b = (struct buffer){malloc(size + 4096), malloc(touched), touched, type, MPI_REQUEST_NULL};
    require(b->memory && b->original, "malloc");
    memset(b->memory, 0xee, touched);
    if (data) memcpy(b->memory, data, n);
    memcpy(b->original, b->memory, touched);
}

static MPI_Status *junk_status(void) { return memset(&status, 0x11, sizeof status); }

static int test_until_done(MPI_Request *request) {
    int done = 0, error = MPI_SUCCESS;
    while (!done && !error) error = MPI_Test(request, &done, junk_status());
    return error;
}

static const char *number(long long n) {
    static char texts[8][24];
    static int next;
    char *text = texts[next++ % 8];
    snprintf(text, sizeof texts[0], "%lld", n);
    return text;
}

static const char *hex(const unsigned char *bytes, long n) {
    static char texts[2][2 * 65536 + 1];
    static int next;
    char *text = texts[next++ % 2];
    for (long k = 0; k < 2 * n; k++) text[k] = "0123456789abcdef"[bytes[k / 2] >> (k % 2 ? 0 : 4) & 15];
    text[2 * n] = 0;
    return text;
}

static const char *checksum(const char *text) {
    unsigned hash = 2166136261u; /* FNV-1a */
    while (*text) hash = (hash ^ (unsigned char)*text++) * 16777619u;
    return number(hash);
}

static const char *count_in(MPI_Datatype t) {
    int n = -1;
    MPI_Get_count(&status, t, &n);
    return n == MPI_UNDEFINED ? "undefined" : number(n);
}

static const char *elements_in(MPI_Datatype t) {
    int n = -1;
    MPI_Get_elements(&status, t, &n);
    return n == MPI_UNDEFINED ? "undefined" : number(n);
}

static const char *contents(struct buffer *b) { return hex(b->memory, b->size); }

static const char *intact(struct buffer *b) { return number(!memcmp(b->memory, b->original, b->size)); }

static const char *size_of(MPI_Datatype t) {
    MPI_Count size = -1;
    MPI_Type_size_x(t, &size);
    return number(size);
}

static const char *extent_of(MPI_Datatype t) {
    MPI_Aint lower, width = -1;
    MPI_Type_get_extent(t, &lower, &width);
    return number(width);
}

/* A caller must be able to decode the types that get_view gives. */
static int decode(MPI_Datatype t) {
    int integers, addresses, types, combiner;
    return MPI_Type_get_envelope(t, &integers, &addresses, &types, &combiner);
}

static const char *lower_case(char *text) {
    for (char *c = text; *c; c++) *c = *c >= 'A' && *c <= 'Z' ? *c + 'a' - 'A' : *c > ' ' ? *c : '?';
    return text;
}

static const char *mode_names(int mode) {
    static char text[128];
    snprintf(text, sizeof text, "%s%s%s%s%s%s%s%s%s", mode & MPI_MODE_RDONLY ? "+rdonly" : "",
             mode & MPI_MODE_WRONLY ? "+wronly" : "", mode & MPI_MODE_RDWR ? "+rdwr" : "",
             mode & MPI_MODE_CREATE ? "+create" : "", mode & MPI_MODE_EXCL ? "+excl" : "",
             mode & MPI_MODE_DELETE_ON_CLOSE ? "+delete_on_close" : "", mode & MPI_MODE_UNIQUE_OPEN ? "+unique_open" : "",
             mode & MPI_MODE_SEQUENTIAL ? "+sequential" : "", mode & MPI_MODE_APPEND ? "+append" : "");
    return text + (text[0] == '+');
}

static const char *file_size(void) {
    FILE *file = fopen(path, "rb");
    if (!file) return "absent";
    fseeko(file, 0, SEEK_END);
    long long size = ftello(file);
    fclose(file);
    return number(size);
}

static const char *file_bytes(long from, int whence) {
    static unsigned char bytes[65536];
    FILE *file = fopen(path, "rb");
    long n = file && !fseeko(file, from, whence) ? (long)fread(bytes, 1, sizeof bytes, file) : 0;
    if (file) fclose(file);
    return hex(bytes, n);
}

static int failures;

/* In want, a dot stands for any digit, and a final * for any rest. */
static void compare(int line, const char *what, const char *got, const char *want) {
    int k = 0;
    while (got[k] && (want[k] == '.' || want[k] == got[k])) k++;
    if (want[k] != '*' && want[k] != got[k] && failures++ < 10)
        printf("line %d, rank %ld: %s: got %.*s, want %s\n", line, rank, what, (int)strlen(want) + 20, got, want);
}

#define EXPECT(what, got, want) compare(__LINE__, what, got, want)

static void compare_class(int line, int error, int want, const char *name) {
    char text[MPI_MAX_ERROR_STRING] = "success";
    int class = MPI_SUCCESS, length;
    if (error) MPI_Error_class(error, &class), MPI_Error_string(class, text, &length);
    if (class != want && failures++ < 10) printf("line %d, rank %ld: got %s, want %s\n", line, rank, text, name);
}

#define FAILS(call, class) compare_class(__LINE__, call, class, #class)

#define OK(call) compare_class(__LINE__, call, MPI_SUCCESS, "success")
