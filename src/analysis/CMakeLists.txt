warpsan_library(analysis SOURCES async_sites.c cfg.c induction.c mark.c program.c roots.c sites.c ssa.c USES ptx)
