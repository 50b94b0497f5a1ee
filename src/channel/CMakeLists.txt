file(GLOB sources CONFIGURE_DEPENDS *.c)
warpsan_library(channel SOURCES ${sources} USES base LINKS Threads::Threads)
