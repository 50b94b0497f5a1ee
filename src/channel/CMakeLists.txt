file(GLOB sources CONFIGURE_DEPENDS *.c)
warpsan_library(channel SOURCES ${sources} USES pattern base LINKS Threads::Threads)
