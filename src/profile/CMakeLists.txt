# What a profiled process writes.
warpsan_library(journal SOURCES journal.c trace.c USES base)

# The observer that the CPU device loads.
add_library(tracer MODULE tracer/live.c tracer/lookaside.c tracer/plan.c tracer/tracer.c
            tracer/versions.c)
target_link_libraries(tracer PRIVATE ws_journal ws_scheme_formulas ws_channel)
target_link_options(tracer PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs LINKER:-z,nodelete)
set_target_properties(tracer PROPERTIES OUTPUT_NAME warpsan-tracer
                      LIBRARY_OUTPUT_DIRECTORY ${WARPSAN_LIB_DIR}/cpu)
add_dependencies(cpu_device tracer)

# The side of the warpsan process.
warpsan_library(profile
  SOURCES html.c json.c profile.c section.c svg.c text.c trace_sections.c workload.c
          workload_sections.c
  USES journal scheme_formulas report
  LINKS m)
