/* clang reads the macros of each compilation in place of this file; see macros.c. Lists of
 * dependencies still name this one, which is there after the build. */
#error "the file of macros could not be written to the temporary folder"
