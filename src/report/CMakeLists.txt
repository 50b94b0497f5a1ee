# The side of the warpsan process. Of the C++ runtime it takes only the demangler.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
warpsan_library(report SOURCES ${sources} USES channel base
  LINKS ${JANSSON_LIBRARY} ${EXPAT_LIBRARY} ${DW_LIBRARY} ${ELF_LIBRARY} ${Z_LIBRARY} ${LZMA_LIBRARY} ${BZ2_LIBRARY}
        ${ZSTD_LIBRARY} ${CMAKE_DL_LIBS} -l:libstdc++.a)
