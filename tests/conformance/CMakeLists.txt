set(shared_sources forms.c operands.c results.c ../exec/rig.c)
warpsan_unit_test(conformance SOURCES test_conformance.c ${shared_sources} USES exec)

# These link the executor as it ships: its vector code is absent from the sanitized build.
add_executable(test_conformance_vectorised test_conformance.c ${shared_sources})
add_executable(record_conformance record.c ${shared_sources})
foreach(program test_conformance_vectorised record_conformance)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${program} PRIVATE ws_exec cuda_headers ${CMOCKA_LIBRARY} ${CMAKE_DL_LIBS})
endforeach()
add_test(NAME unit/conformance_vectorised COMMAND test_conformance_vectorised
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
