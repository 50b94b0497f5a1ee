warpsan_library(analysis SOURCES async_sites.c cfg.c fixed_places.c induction.c mark.c program.c roots.c sites.c ssa.c USES ptx)
