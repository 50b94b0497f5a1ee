/* Reports as text.
 *
 * CTest counts as a defect each line that has a capital and then a small letter right after the
 * prefix. So only an error's headline starts that way. */
#include "report/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#define PREFIX "========="
#define HEAD PREFIX " "
#define BODY PREFIX "     "

enum { CALLER_LIMIT = 4, SOURCE_LIMIT_BYTES = 200, NULL_PAGE_BYTES = 4096 };

typedef struct {
    char text[48];
} words;

/* "4,000" */
static words grouped(uint64_t n)
{
    words digits, out = {{0}};
    int count = snprintf(digits.text, sizeof digits.text, "%" PRIu64, n);
    for (int i = 0, length = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            out.text[length++] = ',';
        out.text[length++] = digits.text[i];
    }
    return out;
}

/* "1 byte", "4,000 bytes" */
static words counted(uint64_t n, const char *noun)
{
    words out = grouped(n);
    size_t length = strlen(out.text);
    snprintf(out.text + length, sizeof out.text - length, " %s%s", noun, n == 1 ? "" : "s");
    return out;
}

static const char *article_for(uint64_t n)
{
    words number = grouped(n);
    long lead = strtol(number.text, NULL, 10);
    return number.text[0] == '8' || lead == 11 || lead == 18 ? "an" : "a";
}

static void print_source_line(strbuf *out, const frame *f)
{
    struct stat info;
    bool is_file = f && f->file && stat(f->file, &info) == 0 && S_ISREG(info.st_mode);
    FILE *file = is_file ? fopen(f->file, "re") : NULL;
    if (!file)
        return;
    char *text = NULL;
    size_t capacity = 0;
    uint32_t line = 0;
    while (line < f->line && getline(&text, &capacity, file) >= 0)
        line++;
    if (text && line == f->line) {
        size_t length = strcspn(text, "\r\n");
        for (size_t i = 0; i < length; i++)
            text[i] = iscntrl((unsigned char)text[i]) && text[i] != '\t' ? '?' : text[i];
        strbuf_printf(out, BODY "%5u | %.*s%s\n", line, (int)MIN(length, SOURCE_LIMIT_BYTES), text,
                      length > SOURCE_LIMIT_BYTES ? "..." : "");
    }
    free(text);
    fclose(file);
}

/* "main at saxpy.cu:21", or without lines "main (saxpy+0x1c2f)". */
static void print_frame(strbuf *out, const frame *f, const char *joint)
{
    if (f->function)
        strbuf_printf(out, "%s %s", f->function, f->file ? joint : "(");
    if (f->file)
        strbuf_printf(out, "%s:%u", f->file, f->line);
    else
        strbuf_printf(out, "%s+0x%" PRIx64 "%s", basename(f->module), f->offset,
                      f->function ? ")" : "");
    strbuf_puts(out, "\n");
}

static void print_callers(strbuf *out, frames stack)
{
    for (size_t i = 1; i < stack.count && i <= CALLER_LIMIT; i++) {
        strbuf_puts(out, BODY "    called from ");
        print_frame(out, &stack.at[i], "at ");
    }
}

/* Quotes the line if it is the one to blame. */
static void print_stack(strbuf *out, const diagnosis *d, const char *verb, frames stack)
{
    if (!stack.count)
        return;
    strbuf_printf(out, BODY "%s %s ", verb, stack.at->function || !stack.at->file ? "in" : "at");
    print_frame(out, stack.at, "at ");
    if (stack.at == d->user_frame)
        print_source_line(out, stack.at);
    print_callers(out, stack);
}

/* "__global__ write of size 4 bytes", "cudaMemcpy read of size 4004 bytes" */
static void print_access(strbuf *out, const diagnosis *d)
{
    const finding *f = &d->finding;
    if (d->call && !f->kernel)
        strbuf_printf(out, "%s ", d->call);
    else if (f->space)
        strbuf_printf(out, "__%s__ ", f->space);
    strbuf_puts(out, f->access == ACCESS_NONE ? "access" : access_kind_name(f->access));
    if (d->is_located)
        strbuf_printf(out, " of size %" PRIu64 " bytes", f->size_bytes);
}

static void print_headline(strbuf *out, const diagnosis *d)
{
    const finding *f = &d->finding;
    const char *kind = finding_kind_name(f->kind);
    if (f->kind == KIND_LEAK) {
        strbuf_printf(out, HEAD "Leaked %s bytes at 0x%" PRIx64 "\n",
                      grouped(f->object.size_bytes).text, f->object.base);
    } else if (f->kind == KIND_DEVICE_FAULT && f->access == ACCESS_NONE) {
        strbuf_printf(out, HEAD "Kernel stopped by the device: %s\n", kind);
    } else if (f->access == ACCESS_FREE || f->kind == KIND_INVALID_FREE ||
               f->kind == KIND_DOUBLE_FREE) {
        strbuf_printf(out, HEAD "Malloc/Free error encountered: %s\n", kind);
    } else {
        strbuf_puts(out, f->doubtful ? HEAD "note: doubtful " : HEAD "Invalid ");
        print_access(out, d);
        strbuf_printf(out, ": %s%s\n", f->doubtful ? "possibly " : "", kind);
    }
}

static void print_device_site(strbuf *out, const diagnosis *d)
{
    const finding *f = &d->finding;
    strbuf_printf(out, BODY "at %s", f->function ? d->brief_function : d->brief_kernel);
    if (f->source.count)
        strbuf_printf(out, " in %s:%u", f->source.at->file, f->source.at->line);
    strbuf_puts(out, "\n");
    if (f->source.count)
        print_source_line(out, f->source.at);
    for (size_t i = 1; i < f->source.count; i++)
        strbuf_printf(out, BODY "    called from %s:%u\n", f->source.at[i].file,
                      f->source.at[i].line);
    if (f->function)
        strbuf_printf(out, BODY "    in kernel %s\n", d->brief_kernel);
}

static void print_host_site(strbuf *out, frames stack)
{
    if (!stack.count)
        return;
    strbuf_puts(out, BODY "at ");
    print_frame(out, stack.at, "in ");
    print_source_line(out, stack.at);
    print_callers(out, stack);
}

static void print_culprit(strbuf *out, const diagnosis *d)
{
    const finding *f = &d->finding;
    if (f->kernel && d->is_located)
        strbuf_printf(out, BODY "by thread (%u,%u,%u) in block (%u,%u,%u)", f->thread[0],
                      f->thread[1], f->thread[2], f->block[0], f->block[1], f->block[2]);
    else if (d->call && !f->kernel)
        strbuf_printf(out, BODY "by a call to %s", d->call);
    else if (f->count > 1)
        strbuf_puts(out, BODY "once");
    else
        return;
    if (f->count > 1)
        strbuf_printf(out, ", and %s", counted(f->count - 1, "more time").text);
    strbuf_puts(out, "\n");
}

/* "a 4,000-byte buffer, passed as argument 4", "the 128-byte __shared__ variable 'tile'" */
static void print_object(strbuf *out, const finding *f)
{
    static const char *const nouns[] = {
#define X(id, name, noun) noun,
        OBJECT_KINDS(X)
#undef X
    };
    const finding_object *object = &f->object;
    const char *state = "";
    if (f->kind == KIND_USE_AFTER_FREE || f->kind == KIND_DOUBLE_FREE || object->freed.count)
        state = " that was freed";
    else if (f->kind == KIND_USE_AFTER_SCOPE)
        state = " whose scope has ended";
    strbuf_printf(out, "%s %s-byte %s", object->name ? "the" : article_for(object->size_bytes),
                  grouped(object->size_bytes).text, nouns[object->kind]);
    if (object->name)
        strbuf_printf(out, " '%s'", object->name);
    strbuf_puts(out, state);
    if (object->argument)
        strbuf_printf(out, ", passed as argument %u", object->argument);
}

static void print_distance(strbuf *out, const diagnosis *d)
{
    words distance = counted(d->distance_bytes, "byte");
    words offset = grouped(d->finding.address - d->finding.object.base);
    if (d->place == PLACE_BEFORE)
        strbuf_printf(out, "%s before the start of ", distance.text);
    else if (d->place == PLACE_AFTER)
        strbuf_printf(out, "%s after the end of ", distance.text);
    else if (d->place == PLACE_ACROSS_END)
        strbuf_printf(out, "starts at offset %s, and runs %s past the end of ", offset.text,
                      distance.text);
    else if (d->place == PLACE_INSIDE && d->distance_bytes)
        strbuf_printf(out, "%s inside ", distance.text);
    else
        strbuf_puts(out, d->place == PLACE_INSIDE ? "at the start of " : "in ");
}

static void print_place(strbuf *out, const diagnosis *d)
{
    const finding *f = &d->finding;
    bool is_null = f->address < NULL_PAGE_BYTES && (!f->space || text_is(f->space, "global"));
    if (f->kind == KIND_MISALIGNED)
        strbuf_printf(out, BODY "address 0x%" PRIx64 " is aligned to only %s\n", f->address,
                      counted(f->address & -f->address, "byte").text);
    if (f->object.kind != OBJECT_NONE) {
        strbuf_puts(out, BODY);
        print_distance(out, d);
        print_object(out, f);
        strbuf_puts(out, "\n");
    } else if (d->is_located && f->kind != KIND_MISALIGNED && f->kind != KIND_USE_AFTER_SCOPE) {
        strbuf_printf(out, BODY "address 0x%" PRIx64 " is %s\n", f->address,
                      is_null ? "that of a null pointer" : "in no known object");
    }
}

static void print_leak(strbuf *out, const diagnosis *d)
{
    const finding *f = &d->finding;
    print_host_site(out, f->object.allocated);
    strbuf_puts(out, BODY);
    print_object(out, f);
    strbuf_puts(out, ", never freed");
    if (f->count > 1)
        strbuf_printf(out, ", and %s more: %s in all", grouped(f->count - 1).text,
                      counted(d->leaked_bytes, "byte").text);
    strbuf_puts(out, "\n");
}

static void print_finding(strbuf *out, const diagnosis *d)
{
    const finding *f = &d->finding;
    print_headline(out, d);
    if (f->kernel)
        print_device_site(out, d);
    if (f->kind == KIND_LEAK) {
        print_leak(out, d);
    } else {
        if (!f->kernel)
            print_host_site(out, f->host);
        print_culprit(out, d);
        print_place(out, d);
    }
    if (f->detail)
        strbuf_printf(out, BODY "%s\n", f->detail);
    if (f->kind != KIND_LEAK)
        print_stack(out, d, "allocated", f->object.allocated);
    print_stack(out, d, "freed", f->object.freed);
    if (f->kernel)
        print_stack(out, d, "launched", f->host);
    if (d->lacks_device_lines)
        strbuf_puts(out, BODY "build with -lineinfo to see the kernel's source line\n");
    if (d->lacks_host_lines)
        strbuf_puts(out, BODY "build with -g to see the host's source lines\n");
    strbuf_puts(out, PREFIX "\n");
}

static void print_note(strbuf *out, const char *note)
{
    for (const char *lead = HEAD "note: "; *note; lead = BODY) {
        size_t length = strcspn(note, "\n");
        strbuf_printf(out, "%s%.*s\n", lead, (int)length, note);
        note += length + (note[length] == '\n');
    }
}

void text_entry(strbuf *out, const ledger_entry *entry)
{
    if (entry->note)
        print_note(out, entry->note);
    else
        print_finding(out, &entry->diagnosis);
}

static void print_final_count(strbuf *out, const diagnosis *d)
{
    const finding *f = &d->finding;
    const char *access = access_kind_name(f->access);
    strbuf_printf(out, HEAD "note: %s in all: %s%s%s", counted(f->count, "time").text,
                  finding_kind_name(f->kind), access ? " " : "", access ? access : "");
    if (f->kernel)
        strbuf_printf(out, " in %s", d->brief_kernel);
    strbuf_puts(out, d->user_frame ? " at " : "\n");
    if (d->user_frame)
        print_frame(out, d->user_frame, "in ");
}

static void print_routes(strbuf *out, uint64_t proved, uint64_t checked, uint64_t guarded)
{
    strbuf_printf(out, "%" PRIu64 " proved, %" PRIu64 " checked, %" PRIu64 " guarded", proved,
                  checked, guarded);
}

static void print_kernel(strbuf *out, const ledger_kernel *k)
{
    const kernel_report *total = &k->total;
    strbuf_printf(out, HEAD "KERNEL %s\n" BODY "launches: ", k->name);
    print_routes(out, total->proved, total->checked, total->guarded);
    if (total->sites)
        strbuf_printf(out, "; sites: %u of %u proved", total->sites - total->unproved_sites,
                      total->sites);
    strbuf_puts(out, "\n");
    for (size_t i = 0; i < total->reason_count; i++)
        strbuf_printf(out, BODY "%s\n", total->reasons[i]);
}

void text_summary(strbuf *out, const ledger *l, const run_outcome *outcome)
{
    VEC_EACH (entry, l->entries)
        if ((*entry)->diagnosis.finding.count > (*entry)->shown_count)
            print_final_count(out, &(*entry)->diagnosis);
    VEC_EACH (kernel, l->kernels)
        print_kernel(out, *kernel);
    if (l->kernels.count)
        strbuf_puts(out, PREFIX "\n");
    if (l->settings.count)
        strbuf_puts(out, HEAD "SETTINGS made for frameworks (--frameworks off makes none):\n");
    VEC_EACH (setting, l->settings)
        strbuf_printf(out, BODY "%s=%s\n", setting->name, setting->value);
    strbuf_puts(out, HEAD "LAUNCHES: ");
    print_routes(out, outcome->proved, outcome->checked, outcome->guarded);
    strbuf_puts(out, "\n");
    if (outcome->partial)
        strbuf_printf(out, BODY "in %" PRIu64 " of the checked, some accesses went unchecked\n",
                      outcome->partial);
    if (outcome->skipped)
        strbuf_printf(out, BODY "and %" PRIu64 " that the filters left unchecked\n",
                      outcome->skipped);
    if (outcome->leaks_were_checked)
        strbuf_printf(out,
                      HEAD "LEAK SUMMARY: %" PRIu64 " bytes leaked in %" PRIu64 " allocations\n",
                      l->leaked_bytes, l->leaked_blocks);
    strbuf_printf(out, HEAD "ERROR SUMMARY: %" PRIu64 " error%s\n", l->errors,
                  l->errors == 1 ? "" : "s");
}
