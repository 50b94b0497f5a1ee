file(GLOB sources CONFIGURE_DEPENDS *.c)
warpsan_library(analysis SOURCES ${sources} USES ir)
