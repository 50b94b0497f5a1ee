/* Lifts the kernels of cubins, fatbins or libraries, and counts where their accesses have roots.
 *
 *     lift_survey [--sm N] [--every N] [--list] [--match TEXT [--print] [--launch TEXT]] FILE...
 *
 * --every takes each Nth kernel, --match those with TEXT in their names, and --list gives a line
 * for each that fails or has an access without a root. --print shows the IR and the sites; --launch
 * proves a launch, which is written as lifted.h says. NVIDIA's closed libraries are passed over. */
#include "base/file.h"
#include "image/closed.h"
#include "image/image.h"
#include "lift/lifted.h"
#include "ptx/print.h"

#include <getopt.h>
#include <stdio.h>
#include <time.h>

typedef struct {
    unsigned sm, every;
    bool lists, prints;
    const char *match, *launch;

    closed_hosts hosts;
    size_t seen, kernels, decoded, lifted, all_rooted, with_unknown_sites;
    size_t instructions, sources[SOURCE_COUNT], sites;
    double lift_seconds, analysis_seconds, slowest_seconds;
} survey;

static const char *const source_names[SOURCE_COUNT] = {
    [FROM_ARGUMENT] = "an argument",  [FROM_INDEXED_ARGUMENT] = "an indexed argument",
    [FROM_VARIABLE] = "a variable",   [FROM_MERGE] = "a merge",
    [FROM_LOAD] = "a loaded pointer", [FROM_NOTHING] = "none"};

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static unsigned offset_of(const site *s)
{
    return (s->instr->origin - 1) * SASS_INSTR_BYTES;
}

static bool is_global(const site *s)
{
    return s->address && (s->space == SPACE_GLOBAL || s->space == SPACE_GENERIC);
}

static void print_module(const lifted *k)
{
    strbuf text = {0};
    VEC_EACH (parameter, k->kernel.parameters)
        printf("// %u bytes at %u\n", parameter->size_bytes, parameter->offset_bytes);
    ptx_print(&k->module, &text);
    puts(text.at);
    strbuf_free(&text);
}

static void print_site(const lifted *k, const site *s, const proof *result)
{
    strbuf text = {0};
    sass_print(&k->code.instrs[s->instr->origin - 1], &text);
    printf("  %04x %-60s %s, root: %s", offset_of(s), text.at,
           s->address ? s->address->items->symbol->name : "not understood",
           source_names[source_of(s)]);
    if (s->root && s->root->kind == ROOT_ARGUMENT)
        printf(" at %u", (unsigned)s->root->offset_bytes);
    else if (s->root && s->root->symbol)
        printf(", %s", s->root->symbol->name);
    printf("%s", s->rounding ? ", rounded to a word" : "");
    printf("%s%s\n", result ? "; " : "", result ? doubt_text(result->doubts[s->id]) : "");
    strbuf_free(&text);
}

static void report_launch(arena *mem, const survey *all, const lifted *k, described_launch *launch)
{
    proof result;
    launch_prove(mem, launch, k->program, k->kernel.shared_bytes, &result);
    printf("%u of %u sites unproved, work %ld: %s\n", result.unproved_count, k->program->site_count,
           (long)result.work, k->kernel.name);
    VEC_EACH (s, *k->sites)
        if (all->prints || (all->lists && result.needs[s->id]))
            print_site(k, s, &result);
    proof_free(&result);
}

static void count_sites(survey *all, const char *path, const lifted *k)
{
    const site *rootless = NULL, *unknown = NULL;
    size_t missing = 0;
    VEC_EACH (s, *k->sites) {
        all->sites += is_global(s);
        all->sources[source_of(s)] += is_global(s);
        missing += is_global(s) && !s->root;
        rootless = !rootless && missing ? s : rootless;
        unknown = !unknown && s->extent == EXTENT_UNKNOWN ? s : unknown;
        if (all->prints && !all->launch)
            print_site(k, s, NULL);
    }
    all->all_rooted += !rootless;
    all->with_unknown_sites += unknown != NULL;
    if (all->lists && rootless)
        printf("%s: %zu without a root from %04x of %04x: %s\n", path, missing, offset_of(rootless),
               k->code.count * SASS_INSTR_BYTES, k->kernel.name);
    if (all->lists && unknown)
        printf("%s: unknown %s at %04x: %s\n", path, unknown->instr->name->text, offset_of(unknown),
               k->kernel.name);
}

static status take_steps(arena *mem, survey *all, lifted *k, const argument_hints *hints, diag *d)
{
    double start = cpu_seconds();
    status st = lifted_lift(mem, k, d);
    if (st != ST_OK)
        return st;
    double middle = cpu_seconds();
    if (all->prints)
        print_module(k);
    st = lifted_analyse(mem, k, hints, d);
    all->instructions += k->code.count;
    all->lift_seconds += middle - start;
    all->slowest_seconds = MAX(all->slowest_seconds, middle - start);
    all->analysis_seconds += cpu_seconds() - middle;
    return st;
}

static void survey_kernel(survey *all, const char *path, const cubin *file, const char *name)
{
    arena *mem = arena_create();
    described_launch *launch = all->launch ? launch_read(mem, all->launch) : NULL;
    argument_hints hints = launch_hints(launch);
    lifted k;
    diag d;
    status st = lifted_decode(mem, file, name, &k, &d);
    all->kernels++;
    all->decoded += st == ST_OK;
    if (st == ST_OK && (st = take_steps(mem, all, &k, launch ? &hints : NULL, &d)) == ST_OK) {
        all->lifted++;
        count_sites(all, path, &k);
        if (launch)
            report_launch(mem, all, &k, launch);
    }
    if (st != ST_OK && (all->lists || all->match))
        printf("%s: failed, %s: %s\n", path, d.message, name);
    arena_destroy(mem);
}

static void survey_image(survey *all, const char *path, const image *img)
{
    arena *mem = arena_create();
    str bytes = image_cubin_for_device(mem, img, all->sm);
    cubin file;
    if (bytes.length && cubin_open(mem, bytes, &file, &(diag){0}) == ST_OK &&
        !closed_library_of(&all->hosts, path, img, &file) && !cubin_closed_library(&file)) {
        cubin_names names = cubin_kernel_names(mem, &file);
        VEC_EACH (name, names)
            if ((!all->match || strstr(*name, all->match)) && all->seen++ % all->every == 0)
                survey_kernel(all, path, &file, *name);
    }
    arena_destroy(mem);
}

static status survey_file(survey *all, const char *path, diag *d)
{
    arena *mem = arena_create();
    image_list images = {0};
    str contents;
    status st = file_read(mem, path, &contents, d);
    if (st == ST_OK && (st = image_list_file(mem, contents, &images, d)) == ST_OK)
        VEC_EACH (img, images)
            survey_image(all, path, img);
    arena_destroy(mem);
    return st;
}

static void print_share(const char *what, size_t part, size_t whole)
{
    printf("  %-44s %8zu %6.2f%%\n", what, part, whole ? 100.0 * (double)part / (double)whole : 0);
}

static void print_totals(const survey *all)
{
    printf("%zu kernels\n", all->kernels);
    print_share("decoded", all->decoded, all->kernels);
    print_share("lifted", all->lifted, all->kernels);
    print_share("with a root for every global access", all->all_rooted, all->kernels);
    print_share("with an access that is not understood", all->with_unknown_sites, all->kernels);
    printf("%zu global and generic accesses, by root\n", all->sites);
    for (site_source source = 0; source < SOURCE_COUNT; source++)
        print_share(source_names[source], all->sources[source], all->sites);
    double micros = 1e6 / (double)MAX(all->instructions, 1);
    printf("microseconds for each of %zu instructions: %.2f to lift, %.2f to analyse\n",
           all->instructions, all->lift_seconds * micros, all->analysis_seconds * micros);
    printf("milliseconds to lift the slowest kernel: %.1f\n", all->slowest_seconds * 1e3);
}

static bool read_options(survey *all, int argc, char **argv)
{
    static const struct option options[] = {{"sm", required_argument, NULL, 's'},
                                            {"every", required_argument, NULL, 'e'},
                                            {"match", required_argument, NULL, 'm'},
                                            {"launch", required_argument, NULL, 'a'},
                                            {"list", no_argument, NULL, 'l'},
                                            {"print", no_argument, NULL, 'p'},
                                            {0}};
    for (int letter; (letter = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (letter == '?')
            return false;
        all->sm = letter == 's' ? strtoul(optarg, NULL, 10) : all->sm;
        all->every = letter == 'e' ? strtoul(optarg, NULL, 10) : all->every;
        all->match = letter == 'm' ? optarg : all->match;
        all->launch = letter == 'a' ? optarg : all->launch;
        all->lists |= letter == 'l';
        all->prints |= letter == 'p';
    }
    return all->every && optind < argc;
}

int main(int argc, char **argv)
{
    survey all = {.sm = 90, .every = 1};
    diag d;
    if (!read_options(&all, argc, argv)) {
        fprintf(stderr, "usage: lift_survey [--sm N] [--every N] [--list] "
                        "[--match TEXT [--print] [--launch TEXT]] FILE...\n");
        return 2;
    }
    for (int i = optind; i < argc; i++) {
        if (survey_file(&all, argv[i], &d) != ST_OK) {
            fprintf(stderr, "%s: %s\n", argv[i], d.message);
            return 1;
        }
    }
    print_totals(&all);
    closed_hosts_free(&all.hosts);
    return 0;
}
