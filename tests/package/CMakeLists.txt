set(source ${CMAKE_CURRENT_SOURCE_DIR}/gather.cu)
add_custom_command(OUTPUT gather libgather.so DEPENDS gather.cu
  COMMAND ${NVCC} -arch=sm_90 -g -lineinfo -Xcompiler -fPIC -c ${source} -o gather.o
  COMMAND ${NVCC} -arch=sm_90 -cudart shared --no-device-link gather.o -o gather
  COMMAND ${NVCC} -arch=sm_90 -cudart shared --no-device-link gather.o -shared -o libgather.so)
add_custom_target(test_package_inputs ALL DEPENDS gather libgather.so)

function(package_test name script)
  add_test(NAME package/${name}
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/in-env ${Python3_EXECUTABLE} -B
            ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(package/${name} PROPERTIES TIMEOUT 900 ENVIRONMENT
    "WARPSAN_BUILD=${PROJECT_BINARY_DIR};NVCC=${NVCC};CMAKE=${CMAKE_COMMAND}")
endfunction()

package_test(install test_install.py CMakeInstall Deb Wheel)
package_test(git-url test_install.py GitUrl)
package_test(manual test_manual.py)
package_test(pytest test_pytest.py)
package_test(cache test_cache.py)
