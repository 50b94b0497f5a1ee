# For find_package(warpsan). It defines:
#   warpsan::warpsan            the command
#   warpsan::headers            warpsan.h, which needs no library
#   WARPSAN_COMPUTE_SANITIZER   the command under that name, for MEMORYCHECK_COMMAND

get_filename_component(_warpsan_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_warpsan_prefix "${_warpsan_prefix}/../../.." ABSOLUTE)

if(NOT TARGET warpsan::warpsan)
  add_executable(warpsan::warpsan IMPORTED)
  set_target_properties(warpsan::warpsan PROPERTIES
    IMPORTED_LOCATION "${_warpsan_prefix}/bin/warpsan")
  add_library(warpsan::headers INTERFACE IMPORTED)
  set_target_properties(warpsan::headers PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_warpsan_prefix}/include")
endif()
set(WARPSAN_COMPUTE_SANITIZER "${_warpsan_prefix}/lib/warpsan/compat/compute-sanitizer")
unset(_warpsan_prefix)
