warpsan_library(prove
  SOURCES arithmetic.c eliminate.c floats.c forecast.c form.c inputs.c loops.c nonlinear.c paths.c propagate.c prove.c
          solve.c values.c verdicts.c
  USES analysis)
