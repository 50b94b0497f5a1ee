# Gathers the notices of the code that is linked into our binaries, from the packages that
# supplied it, so that they match the very versions.

copy_files(LICENSE ${doc})
copy_files(package/NOTICES ${doc})
configure_file(${PROJECT_SOURCE_DIR}/LICENSE ${doc}/copyright COPYONLY)

file(GLOB cxx_library /usr/share/doc/libstdc++-*-dev)
list(TRANSFORM cxx_library REPLACE ".*/" "")
list(POP_BACK cxx_library cxx_package)

foreach(package ${WARPSAN_BUNDLED} ${cxx_package})
  find_file(NOTICE_OF_${package} share/doc/${package}/copyright
            PATHS ${CMAKE_PREFIX_PATH} /usr NO_DEFAULT_PATH)
  if(NOTICE_OF_${package})
    configure_file(${NOTICE_OF_${package}} ${doc}/licences/${package} COPYONLY)
  else()
    list(APPEND without_notice ${package})
  endif()
endforeach()

# The texts that those notices refer to.
foreach(text GPL-2 GPL-3 LGPL-3)
  if(EXISTS /usr/share/common-licenses/${text})
    configure_file(/usr/share/common-licenses/${text} ${doc}/licences/${text} COPYONLY)
  endif()
endforeach()

execute_process(COMMAND dpkg-query --show "--showformat=\${Package}: \${source:Package} \${source:Version}\n"
                        ${WARPSAN_BUNDLED} ${cxx_package}
                OUTPUT_VARIABLE versions ERROR_QUIET)
set(unpacked ${PROJECT_BINARY_DIR}/deps/system/versions)
if(EXISTS ${unpacked})
  list(JOIN WARPSAN_BUNDLED "|" names)
  file(STRINGS ${unpacked} lines REGEX "^(${names}):")
  list(TRANSFORM lines APPEND "\n")
  string(CONCAT versions "${versions}" ${lines})
endif()
file(CONFIGURE OUTPUT ${doc}/licences/versions CONTENT "${versions}" @ONLY)

if(without_notice)
  message(STATUS "Before you pass this build on, add the licences of: ${without_notice}")
endif()
