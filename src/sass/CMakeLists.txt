file(GLOB sources CONFIGURE_DEPENDS *.c)
warpsan_library(sass SOURCES ${sources} USES image LINKS Threads::Threads)
