# Python code that runs inside the checked program. It is copied to lib/warpsan/python.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
foreach(module ${modules})
  configure_file(${module} ${WARPSAN_LIB_DIR}/python/${module} COPYONLY)
endforeach()
