# What the warpsan process needs to model the schemes, without running one.
warpsan_library(scheme_formulas SOURCES arithmetic.c footprint.c options.c USES analysis)

# Each paper's device code is compiled to PTX, and embedded in its host code as text.
file(GLOB headers *.h device/*.cuh ../instrument/device/*.h ../instrument/device/*.cuh)
foreach(paper cusafe gasan gpuarmor lmi)
  set(ptx ${CMAKE_CURRENT_BINARY_DIR}/${paper}.ptx)
  add_custom_command(OUTPUT ${ptx}
    COMMAND ${NVCC} -arch=compute_75 -ptx -rdc=true -std=c++17 -I${PROJECT_SOURCE_DIR}/src
            ${CMAKE_CURRENT_SOURCE_DIR}/device/${paper}.cu -o ${ptx}
    DEPENDS device/${paper}.cu ${headers})
  set_source_files_properties(${paper}.c PROPERTIES OBJECT_DEPENDS ${ptx}
    COMPILE_DEFINITIONS SCHEME_PTX="${ptx}")
  list(APPEND papers ${paper}.c)
  list(APPEND runtimes ${ptx})
endforeach()
add_custom_target(scheme_runtimes DEPENDS ${runtimes})

file(GLOB emitter CONFIGURE_DEPENDS emit/*.c)
warpsan_library(scheme SOURCES ${papers} backing.c pool.c slots.c ${emitter}
  USES scheme_formulas instrument)
add_dependencies(ws_scheme scheme_runtimes)
add_dependencies(ws_scheme_san scheme_runtimes)
