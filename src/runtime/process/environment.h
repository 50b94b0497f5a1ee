/* Keeps a program that this process starts in the run, whatever environment it is given.
 *
 * The dynamic linker's lists are changed only until the new program's shim has loaded. The program
 * then sees them as they were given, since some start themselves again until they do. */
#ifndef WARPSAN_RUNTIME_ENVIRONMENT_H
#define WARPSAN_RUNTIME_ENVIRONMENT_H

typedef int environment_user(char *const *environment, void *data);

/* Calls `use` with `given` itself, or with a copy that also holds what the run needs, and returns
 * its result. It takes no lock and allocates only on the stack, as is needed after vfork. */
int environment_with_run(char *const *given, environment_user *use, void *data);

#endif
