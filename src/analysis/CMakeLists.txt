warpsan_library(analysis
  SOURCES async_sites.c builtin_sites.c calls.c cfg.c fixed_places.c induction.c mark.c program.c
          roots.c sites.c ssa.c stack_use.c
  USES ptx)
