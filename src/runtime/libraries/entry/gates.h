/* A gate is an address that the program calls in place of a library's function. None of this needs
 * the lock.
 *
 * The shim exports no library's names, so a program that probes for one finds what it would without
 * us. Instead the gates are put where the loader has put, or would put, the library's functions:
 * into the tables of imports of the program's files, and into what dlsym answers them. The
 * libraries' own files are left as they are. */
#ifndef WARPSAN_RUNTIME_GATES_H
#define WARPSAN_RUNTIME_GATES_H

#include "runtime/libraries/doors.h"

/* What a gate leads to. */
typedef struct {
    void *function;
    /* Set if the loader has yet to bind the import, and `function` is what makes it do so. */
    const char *importer; /* a path; or empty for the executable */
    const char *version;  /* or NULL */
} gate_target;

/* gates.c. Yields the target's own function if the gates have run out. */
void *gate_for(door *d, gate_target target);

/* The path of the NVIDIA library that holds the address; or NULL. It takes the loader's lock. */
const char *library_path_at(const void *address);

/* imports.c. Puts gates into the files that have been loaded since the last call. */
void imports_redirect(void);

/* stubs.c, which has the only code for one processor. Elsewhere there are no stubs. */
enum { GATE_COUNT = 4096, REGISTER_WORDS = 6, REGISTER_REALS = 8 };

typedef struct {
    int64_t words[REGISTER_WORDS];
    double reals[REGISTER_REALS];
} argument_registers;

void *stub_address(size_t gate_number);
void stand_in_for_dlsym(void);
void stand_in_for_dlvsym(void);

/* What the stubs call. The second yields NULL to leave the question to the loader, which is then
 * entered as if from the program, so that RTLD_NEXT and the caller's scope keep their meaning. */
int64_t gate_pass(size_t gate_number, const argument_registers *registers, const int64_t *stack);
void *gate_look_up(void *handle, const char *name, const char *version);

#endif
