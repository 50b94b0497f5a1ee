warpsan_library(prove
  SOURCES arithmetic.c bits.c calls.c eliminate.c floats.c forecast.c form.c inputs.c invariants.c
          loops.c nonlinear.c paths.c propagate.c prove.c recurrences.c sites.c solve.c values.c
          verdicts.c
  USES analysis)
