# Completes the build folder with all that is installed and is not compiled.

set(prefix ${PROJECT_BINARY_DIR})
set(doc ${prefix}/share/doc/warpsan)

function(copy_files pattern folder)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${pattern})
  file(MAKE_DIRECTORY ${folder})
  foreach(file ${files})
    configure_file(${file} ${folder} COPYONLY)
  endforeach()
endfunction()

copy_files(include/*.h ${prefix}/include)
copy_files(README.md ${doc})
copy_files(CHANGELOG.md ${doc})
copy_files(docs/* ${doc}/docs)

file(MAKE_DIRECTORY ${WARPSAN_LIB_DIR}/compat)
file(CREATE_LINK ../../../bin/warpsan ${WARPSAN_LIB_DIR}/compat/compute-sanitizer SYMBOLIC)

# A checked program has this folder on its Python path. So `warpsan pytest` finds the plugin,
# however warpsan was installed and whichever Python runs the tests.
copy_files(python/warpsan/*.py ${WARPSAN_LIB_DIR}/python/warpsan)
copy_files(python/warpsan/py.typed ${WARPSAN_LIB_DIR}/python/warpsan)
set(metadata ${WARPSAN_LIB_DIR}/python/warpsan.egg-info)
file(CONFIGURE OUTPUT ${metadata}/PKG-INFO
     CONTENT "Metadata-Version: 1.0\nName: warpsan\nVersion: ${PROJECT_VERSION}\n")
file(CONFIGURE OUTPUT ${metadata}/entry_points.txt
     CONTENT "[pytest11]\nwarpsan = warpsan.pytest_plugin\n")

include(CMakePackageConfigHelpers)
copy_files(package/warpsan-config.cmake ${prefix}/lib/cmake/warpsan)
write_basic_package_version_file(${prefix}/lib/cmake/warpsan/warpsan-config-version.cmake
                                 COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
configure_file(warpsan.pc.in ${prefix}/share/pkgconfig/warpsan.pc @ONLY)

include(Licences.cmake)

set(manual ${prefix}/share/man/man1/warpsan.1)
file(GLOB manual_sources CONFIGURE_DEPENDS manual/*.py manual/*.in)
add_custom_command(OUTPUT ${manual}
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/manual/generate.py
          $<TARGET_FILE:warpsan> ${prefix}/share
  DEPENDS ${manual_sources} warpsan $<TARGET_NAME_IF_EXISTS:warpsan-cc>
          $<TARGET_NAME_IF_EXISTS:warpsan-check>)
add_custom_target(manual ALL DEPENDS ${manual})
