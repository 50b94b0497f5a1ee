file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
warpsan_library(prove SOURCES ${sources} USES analysis)
