warpsan_library(analysis SOURCES cfg.c induction.c liveness.c mark.c program.c roots.c sites.c ssa.c USES ptx)
