file(GLOB sources CONFIGURE_DEPENDS *.c)
warpsan_library(sass_lift SOURCES ${sources} USES sass ir analysis)
