file(GLOB sources CONFIGURE_DEPENDS *.c)
if(sources)
  warpsan_library(sass SOURCES ${sources} USES image)
endif()
