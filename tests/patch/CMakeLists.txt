add_executable(patch_all patch_all.c)
target_link_libraries(patch_all PRIVATE ws_sass_patch ws_sass_lift)
