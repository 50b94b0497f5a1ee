file(GLOB sources CONFIGURE_DEPENDS *.c)
warpsan_library(ptx SOURCES ${sources} USES ir)
