/* The target for what the clang front end reads: compilation databases, nvcc's arguments with
 * their options files, and inline assembly. */
#include "front/respell.h"
#include "front/source.h"
#include "targets.h"

void fuzz_commands(arena *mem, str input)
{
    diag d;
    sources found = {0};
    sources_from_database(mem, INPUT_PATH, (words){0}, &found, &d);

    words command = {0};
    nvcc_args args = {0};
    VEC_PUSH(mem, command, "@" INPUT_PATH);
    nvcc_args_parse(mem, command, NULL, &args, &d);
    VEC_EACH (file, args.inputs)
        source_language_of(*file, &args);

    strbuf mended = {0};
    asm_escape_registers((str){arena_strndup(mem, input.at, input.length), input.length}, &mended);
    strbuf_free(&mended);
}
