# The side of a checked process.
warpsan_library(channel SOURCES channel.c event.c kernel_filter.c USES base LINKS Threads::Threads)

# The side of the warpsan process. Of the C++ runtime it takes only the demangler.
warpsan_library(report
  SOURCES demangle.c diagnosis.c inbox.c json.c ledger.c report.c symbols.c text.c user_code.c
  USES channel base
  LINKS ${JANSSON_LIBRARY} ${DW_LIBRARY} ${ELF_LIBRARY} ${Z_LIBRARY} ${LZMA_LIBRARY} ${BZ2_LIBRARY}
        ${ZSTD_LIBRARY} ${CMAKE_DL_LIBS} -l:libstdc++.a)
