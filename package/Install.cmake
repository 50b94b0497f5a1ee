# Installation, the wheel and the Debian package. The build folder is laid out like an installed
# prefix and its parts find each other by relative paths, so all three are copies of it.

set(built ${PROJECT_BINARY_DIR})
if(WARPSAN_PREBUILT)
  set(built ${WARPSAN_PREBUILT})
endif()

set(bin_root bin)
set(data_root .)
if(SKBUILD)
  # pip puts these two into the environment's own prefix. A wheel cannot hold a link.
  set(bin_root ${SKBUILD_SCRIPTS_DIR})
  set(data_root ${SKBUILD_DATA_DIR})
  set(not_in_wheel PATTERN compute-sanitizer EXCLUDE)
  install(PROGRAMS package/compute-sanitizer DESTINATION ${data_root}/lib/warpsan/compat)
elseif(EXISTS /etc/debian_version)
  install(FILES ${built}/share/zsh/site-functions/_warpsan DESTINATION share/zsh/vendor-completions)
endif()

install(PROGRAMS ${built}/bin/warpsan DESTINATION ${bin_root})
set(readable OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
set(runnable ${readable} OWNER_EXECUTE GROUP_EXECUTE WORLD_EXECUTE)
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS ${runnable})
install(DIRECTORY ${built}/include ${built}/lib ${built}/share DESTINATION ${data_root}
        FILE_PERMISSIONS ${readable} DIRECTORY_PERMISSIONS ${runnable}
        REGEX "/lib/warpsan/warpsan-[a-z]+$" PERMISSIONS ${runnable}
        PATTERN __pycache__ EXCLUDE ${not_in_wheel})

# All else is linked statically, or needed only by `cc` and `check`, which say so themselves.
execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE libc)
string(REGEX MATCH "[0-9.]+" libc_version "${libc}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${libc_version}), libgcc-s1")
if(TARGET warpsan-cc)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "clang-22, libz3-4, libopenblas0")
endif()
set(CPACK_PACKAGE_CONTACT "The warpsan project" CACHE STRING "The Debian package's maintainer")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "It reports overruns, use after free or return, bad frees and leaks, with no
rebuild, on a GPU or without one.")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/package/prerm)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/dist)
include(CPack)
