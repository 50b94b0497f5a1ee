warpsan_library(prove
  SOURCES arithmetic.c eliminate.c form.c inputs.c loops.c nonlinear.c paths.c propagate.c prove.c
          solve.c values.c verdicts.c
  USES analysis)
