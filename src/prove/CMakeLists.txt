warpsan_library(prove
  SOURCES arithmetic.c bits.c calls.c eliminate.c flags.c floats.c forecast.c form.c inputs.c invariants.c
          loops.c nonlinear.c paths.c propagate.c prove.c recurrences.c sites.c solve.c threads.c
          values.c verdicts.c
  USES analysis)
