file(GLOB sources CONFIGURE_DEPENDS *.c)
warpsan_library(ir SOURCES ${sources} USES base)
