/* Tells NVIDIA's libraries from a program's own modules: by the name of their file, by the names of
 * their kernels, and, in a file that has one linked in, by how a module was built. */
#include "image/closed.h"

#include "base/file.h"
#include "image/cubin_parts.h"
#include "image/fatbin.h"

/* NULL ends it. */
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    const char *name, *file_prefix;
    /* Signs that it is linked into a file: a function that every user of it calls, and for a
     * stripped file a setting that only the library itself reads. */
    const char *const *functions, *const *settings;
    const char *const *kernel_prefixes; /* that nobody else's kernels have */
} library;

static const library libraries[] = {
    {"cuBLAS", "libcublas", LIST("cublasCreate_v2", "cublasLtCreate"),
     LIST("CUBLAS_LOGINFO_DBG", "CUBLASLT_LOG_MASK"),
     LIST("_ZN6cublas", "_ZN8cublasLt", "nvjet_", "_ZN15xmma__5x_", "_ZN15cask__5x_")},
    {"cuDNN", "libcudnn", LIST("cudnnCreate"), LIST("CUDNN_FORCE_KERNEL_INIT"),
     LIST("_ZN5cudnn", "cudnn_generated_", "_ZN14xmma__5x_", "_ZN14cask__5x_",
          "_ZN17cutlass__5x_")},
    {"cuFFT", "libcufft", LIST("cufftCreate", "cufftPlan1d", "cufftPlanMany"), NULL,
     LIST("_Z10vector_fftI", "_Z11regular_fftI")},
    {"cuRAND", "libcurand", LIST("curandCreateGenerator"), NULL,
     LIST("_Z13gen_sequencedI", "_Z20generate_seed_pseudo", "_Z14MT19937_kernelI")},
    {"cuSOLVER", "libcusolver", LIST("cusolverDnCreate", "cusolverSpCreate", "cusolverRfCreate"),
     LIST("CUSOLVERDN_LOG_MASK"), LIST("_ZN8cusolver")},
    {"cuSPARSE", "libcusparse", LIST("cusparseCreate", "cusparseLtInit"), LIST("CUSPARSE_LOG_MASK"),
     LIST("_ZN8cusparse")},
    {"cuTENSOR", "libcutensor", LIST("cutensorCreate"), NULL, LIST("_ZN27cutensor_internal_")},
    {"cuFile", "libcufile"},
    {"CUPTI", "libcupti"},
    {"NCCL", "libnccl", LIST("ncclCommInitRank"), LIST("NCCL_DEBUG_TIMESTAMP_LEVELS")},
    {"NPP", "libnpp", LIST("nppGetLibVersion", "nppGetStreamContext")},
    {"nvJPEG", "libnvjpeg", LIST("nvjpegCreateSimple", "nvjpegCreateEx"), NULL, LIST("_ZN6nvjpeg")},
    {"TensorRT", "libnvinfer", LIST("createInferRuntime_INTERNAL"), NULL, LIST("_ZN8nvinfer1")},
    {"NVSHMEM", "libnvshmem"},
};

static const library *const libraries_end = libraries + COUNT_OF(libraries);

const char *gpu_library_name(const char *file)
{
    for (const library *l = libraries; l < libraries_end; l++)
        if (text_starts_with(file, l->file_prefix))
            return l->name;
    return NULL;
}

static bool text_contains(const char *text, const char *part)
{
    return strstr(text, part) != NULL;
}

typedef bool text_test(const char *text, const char *pattern);

static bool matches_any(const char *text, const char *const *patterns, text_test *matches)
{
    for (; patterns && *patterns; patterns++)
        if (matches(text, *patterns))
            return true;
    return false;
}

static bool has_kernel_like(const cubin *file, const char *const *patterns, text_test *matches)
{
    for (size_t i = 0; file && i < file->index->symbol_count; i++) {
        const symbol_entry *entry = &file->index->symbols[i];
        if (symbol_is_kernel(entry) && matches_any(entry->symbol.name, patterns, matches))
            return true;
    }
    return false;
}

static const char *library_by_kernel_names(const cubin *file)
{
    for (const library *l = libraries; l < libraries_end; l++)
        if (has_kernel_like(file, l->kernel_prefixes, text_starts_with))
            return l->name;
    return NULL;
}

const char *cubin_closed_library(const cubin *file)
{
    for (size_t i = 0; i < file->index->symbol_count; i++) {
        const cubin_symbol *symbol = &file->index->symbols[i].symbol;
        if (symbol->kind != CUBIN_EXTERNAL && text_is(symbol->name, DEVICE_RUNTIME_MARK))
            return "the CUDA device runtime";
    }
    return library_by_kernel_names(file);
}

/* ---- Host files ---- */

static const library *library_defined_in(const elf_file *host, const elf_section *table)
{
    Elf64_Sym symbol;
    const char *name;
    for (size_t i = 0; (name = elf_symbol(host, table, i, &symbol)); i++) {
        /* One without a size is a trampoline into the shared library, as XLA has for each. */
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
            !symbol.st_size)
            continue;
        if (*name == '_') /* as most are, and none of those that we look for */
            continue;
        for (const library *l = libraries; l < libraries_end; l++)
            if (matches_any(name, l->functions, text_is))
                return l;
    }
    return NULL;
}

static const library *library_quoted_in(str constants)
{
    for (const library *l = libraries; l < libraries_end; l++)
        for (const char *const *setting = l->settings; setting && *setting; setting++)
            if (memmem(constants.at, constants.length, *setting, strlen(*setting) + 1))
                return l;
    return NULL;
}

static const library *library_linked_into(str contents)
{
    arena *scratch = arena_create();
    elf_file host;
    diag ignored;
    const library *found = NULL;
    if (elf_open(scratch, contents, &host, &ignored) == ST_OK) {
        const elf_section *symbols = elf_find(&host, ".symtab");
        found = library_defined_in(&host, symbols ? symbols : elf_find(&host, ".dynsym"));
        found = found ? found : library_quoted_in(elf_contents(&host, ".rodata"));
    }
    arena_destroy(scratch);
    return found;
}

/* The file may have gigabytes, of which we need a few pages. */
static const library *library_linked_into_file(const char *path)
{
    str contents = file_map(path);
    const library *found = contents.at ? library_linked_into(contents) : NULL;
    file_unmap(contents);
    return found;
}

static const char *host_library(closed_hosts *hosts, const char *path)
{
    static const library none;
    const library *found = strmap_get(&hosts->by_path, str_of(path));
    if (found)
        return found->name;
    found = library_linked_into_file(path);
    found = found ? found : &none;
    hosts->mem = hosts->mem ? hosts->mem : arena_create();
    strmap_put(hosts->mem, &hosts->by_path, str_of(arena_printf(hosts->mem, "%s", path)),
               (void *)found);
    return found->name;
}

void closed_hosts_free(closed_hosts *hosts)
{
    arena_destroy(hosts->mem);
    *hosts = (closed_hosts){0};
}

/* ---- Modules of a file that has a library linked in ---- */

static unsigned generations_built_for(const image *img)
{
    arena *scratch = arena_create();
    fatbin_entries entries = {0};
    diag ignored;
    uint64_t generations = 0;
    if (fatbin_list(scratch, img->bytes, &entries, &ignored) == ST_OK)
        VEC_EACH (entry, entries)
            if (entry->kind == ENTRY_CUBIN)
                generations |= (uint64_t)1 << (entry->sm / 10 % 64);
    arena_destroy(scratch);
    return __builtin_popcountll(generations);
}

/* The libraries' modules with plain names, such as getrf_pivot, have machine code for most
 * generations of GPU, while a program's own are seldom built for more than two. Those for one
 * generation have one of these words in their names. Others they unpack or link as they run. */
static bool may_be_the_librarys(const image *img, const cubin *file)
{
    enum { MAX_OWN_GENERATIONS = 2 };
    const char *const *words =
        LIST("cublas", "cudnn", "cufft", "cusolver", "cusparse", "nccl", "xmma", "cask", "cutlass_",
             "fmha_", "volta_", "turing_", "ampere_");
    return !img->is_static || generations_built_for(img) > MAX_OWN_GENERATIONS ||
           has_kernel_like(file, words, text_contains);
}

/* Some builds of PyTorch have libraries linked in. */
static bool is_pytorchs(const cubin *file)
{
    return has_kernel_like(
        file,
        LIST("N2at6native", "N2at4cuda", "N3c10", "at_cuda_detail", "pytorch_flash", "PyTorch"),
        text_contains);
}

const char *closed_library_of(closed_hosts *hosts, const char *host_path, const image *img,
                              const cubin *file)
{
    const char *name = host_path ? gpu_library_name(basename(host_path)) : NULL;
    name = name ? name : library_by_kernel_names(file);
    if (name || !host_path || !may_be_the_librarys(img, file) || is_pytorchs(file))
        return name;
    return host_library(hosts, host_path);
}
