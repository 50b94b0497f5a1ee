/* Records a GPU's results for the conformance test; docs/cpu-device.md gives the steps.
 *
 * A raw recording holds a line that names the GPU, and then for each form a line with its text and
 * the rows of its results. */
#include "base/file.h"
#include "base/map.h"
#include "conformance/results.h"

#include <cuda.h>
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

enum { DIFFERENCES_SHOWN = 4 };

static _Alignas(16) form_table table, recorded;

/* ---- On the GPU ---- */

static void *driver_function(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW),
         *function = driver ? dlsym(driver, name) : NULL;
    if (!function)
        errx(2, "%s", dlerror());
    return function;
}

static void check(CUresult result, const char *name)
{
    if (result != CUDA_SUCCESS)
        errx(1, "%s failed with error %d", name, result);
}

/* cuda.h turns the name into that of the function's current version. */
#define QUOTED(name) #name
#define DRIVER(name, ...) \
    check(((__typeof__(name) *)driver_function(QUOTED(name)))(__VA_ARGS__), #name)

static const char *kernel_name(arena *mem, const form *f)
{
    return arena_printf(mem, "k%" PRIx64, hash_bytes(f->text, strlen(f->text)));
}

static void print_ptx(arena *mem, family_list families)
{
    strbuf ptx = {0};
    strbuf_puts(&ptx, form_module_header);
    VEC_EACH (rules, families)
        VEC_EACH (f, rules->forms)
            form_print_kernel(f, kernel_name(mem, f), &ptx);
    printf("%s", ptx.at);
    strbuf_free(&ptx);
}

static void run_form(CUfunction kernel, CUdeviceptr memory, const form *f)
{
    size_t size_bytes = f->registers.count * sizeof table[0];
    form_fill_inputs(f, table);
    DRIVER(cuMemcpyHtoD, memory, table, size_bytes);
    DRIVER(cuLaunchKernel, kernel, FORM_BLOCKS, 1, 1, FORM_THREADS, 1, 1, 0, NULL,
           (void *[]){&memory}, NULL);
    DRIVER(cuMemcpyDtoH, table, memory, size_bytes);
    puts(f->text);
    for (size_t i = 0; i < f->registers.count; i++)
        if (f->registers.at[i].is_result && fwrite(table[i], sizeof table[i], 1, stdout) != 1)
            err(2, "cannot write");
}

static void run_on_gpu(arena *mem, family_list families, str cubin)
{
    CUcontext context;
    CUmodule module;
    CUdeviceptr memory;
    char name[256];
    DRIVER(cuInit, 0);
    DRIVER(cuDeviceGetName, name, sizeof name, 0);
    DRIVER(cuDevicePrimaryCtxRetain, &context, 0);
    DRIVER(cuCtxSetCurrent, context);
    DRIVER(cuModuleLoadData, &module, cubin.at);
    DRIVER(cuMemAlloc, &memory, sizeof table);
    printf("%s, CUDA %d.%d\n", name, CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
    VEC_EACH (rules, families) {
        VEC_EACH (f, rules->forms) {
            CUfunction kernel;
            DRIVER(cuModuleGetFunction, &kernel, module, kernel_name(mem, f));
            run_form(kernel, memory, f);
        }
    }
}

/* ---- From a raw recording ---- */

/* Forms are found in order, so `raw` moves past each. */
static void load_recorded(arena *mem, const form *f, str *raw)
{
    const char *heading = arena_printf(mem, "%s\n", f->text), *end = raw->at + raw->length;
    const char *at = memmem(raw->at, raw->length, heading, strlen(heading));
    if (!at)
        errx(1, "the recording lacks %s", f->text);
    at += strlen(heading);
    for (size_t i = 0; i < f->registers.count; i++) {
        if (!f->registers.at[i].is_result)
            continue;
        if ((size_t)(end - at) < sizeof recorded[i])
            errx(1, "the recording ends within %s", f->text);
        memcpy(recorded[i], at, sizeof recorded[i]);
        at += sizeof recorded[i];
    }
    *raw = (str){at, (size_t)(end - at)};
}

static void print_summaries(arena *mem, family_list families, str raw)
{
    strbuf out = {0};
    strbuf_printf(&out, "# Written by record.c from %.*s\n", (int)strcspn(raw.at, "\n"), raw.at);
    VEC_EACH (rules, families) {
        strbuf_printf(&out, "%s\n ", rules->pattern);
        VEC_EACH (f, rules->forms) {
            load_recorded(mem, f, &raw);
            strbuf_puts(&out, " ");
            results_summarise(rules, f, recorded, &out);
        }
        strbuf_puts(&out, "\n");
    }
    printf("%s", out.at);
    strbuf_free(&out);
}

static bool case_agrees(const family *rules, const form *f, unsigned index)
{
    for (size_t i = 0; i < f->registers.count; i++)
        if (f->registers.at[i].is_result &&
            !results_agree(rules, f->registers.at[i].kind, table[i][index], recorded[i][index]))
            return false;
    return true;
}

static void print_case(const form *f, unsigned index)
{
    printf("  case %u:", index);
    for (size_t i = 0; i < f->registers.count; i++) {
        printf(" %" PRIx64, table[i][index]);
        if (f->registers.at[i].is_result && table[i][index] != recorded[i][index])
            printf("(GPU %" PRIx64 ")", recorded[i][index]);
    }
    puts("");
}

static void print_differences(arena *mem, family_list families, str raw)
{
    VEC_EACH (rules, families) {
        VEC_EACH (f, rules->forms) {
            load_recorded(mem, f, &raw);
            results_compute(f, table);
            unsigned differing[CASES], count = 0;
            for (unsigned index = 0; index < CASES; index++)
                if (!case_agrees(rules, f, index))
                    differing[count++] = index;
            if (count)
                printf("%s: %u cases differ\n", f->text, count);
            unsigned shown = MIN(count, DIFFERENCES_SHOWN);
            for (unsigned i = 0; i < shown; i++)
                print_case(f, differing[(i + 1) * count / shown - 1]);
        }
    }
}

int main(int argc, char **argv)
{
    arena *mem = arena_create();
    str input = {0};
    diag d;
    if (argc == 4 && file_read(mem, argv[3], &input, &d) != ST_OK)
        errx(2, "%s", d.message);
    if (argc == 3 && text_is(argv[2], "ptx"))
        print_ptx(mem, families_read(mem, argv[1]));
    else if (input.at && text_is(argv[2], "run"))
        run_on_gpu(mem, families_read(mem, argv[1]), input);
    else if (input.at && text_is(argv[2], "summarise"))
        print_summaries(mem, families_read(mem, argv[1]), input);
    else if (input.at && text_is(argv[2], "compare"))
        print_differences(mem, families_read(mem, argv[1]), input);
    else
        errx(2, "usage: record_conformance FORMS ptx | run CUBIN | summarise RAW | compare RAW");
    arena_destroy(mem);
    return 0;
}
