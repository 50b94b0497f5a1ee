warpsan_library(analysis SOURCES cfg.c induction.c program.c roots.c sites.c ssa.c USES ptx)
