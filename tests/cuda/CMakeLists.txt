# The module's own source, compiled for the CPU against the shim.
find_package(Boost 1.81 REQUIRED COMPONENTS context)
function(add_shim name kind)
  add_library(${name} ${kind} ${cuda_source} shim/runtime.cpp shim/threads.cpp)
  target_include_directories(${name} PRIVATE shim . ../../src ../../include)
  target_compile_options(${name} PRIVATE -Wno-unknown-pragmas -fno-strict-aliasing ${ARGN})
  target_link_libraries(${name} PRIVATE Boost::context)
endfunction()

# The Python tests load it as they would the real one.
add_shim(cuda_shim MODULE)
set(folder ${PROJECT_BINARY_DIR}/cuda-shim)
set_target_properties(cuda_shim PROPERTIES PREFIX "" OUTPUT_NAME module-${PROJECT_VERSION} LIBRARY_OUTPUT_DIRECTORY ${folder})
add_cuda_probe(cuda_shim_probe ${folder})
add_dependencies(cuda_shim cuda_shim_probe)

add_library(cuda_checks OBJECT device_test.cpp op_suite.cpp random_model.cpp)
target_link_libraries(cuda_checks PUBLIC op_suite rushlight_models)

set(sanitizers -fsanitize=address,alignment -fno-sanitize-recover=all)
add_shim(cuda_checked_shim OBJECT -g1 ${sanitizers})
set_target_properties(cuda_checked_shim PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_executable(cuda_test calls_test.cpp)
target_include_directories(cuda_test PRIVATE .)
target_link_libraries(cuda_test PRIVATE cuda_checked_shim cuda_checks op_suite GTest::gtest_main)
target_link_options(cuda_test PRIVATE ${sanitizers})
gtest_discover_tests(cuda_test DISCOVERY_MODE PRE_TEST)

if(NOT NVCC)
  add_test(NAME cuda_compiles COMMAND sh -c "echo 'nvcc was not found'; exit 77")
  set_tests_properties(cuda_compiles PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()

# The real module for one architecture, where no program finds it.
add_cuda_module(cuda_compiles ${CMAKE_CURRENT_BINARY_DIR} 90)
set_target_properties(cuda_compiles PROPERTIES EXCLUDE_FROM_ALL OFF)
add_test(NAME cuda_compiles COMMAND test -s ${CMAKE_CURRENT_BINARY_DIR}/module-${PROJECT_VERSION}.so)

# One file to take to a machine with a GPU. Debian has no static fmt, so that is compiled from its headers.
file(CONFIGURE OUTPUT static_fmt.cpp CONTENT "#define FMT_HEADER_ONLY\n#include <fmt/format.h>\n")
add_library(static_fmt OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/static_fmt.cpp)
target_compile_options(static_fmt PRIVATE -O0 -fkeep-inline-functions)
set_target_properties(static_fmt PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_executable(gpu_check EXCLUDE_FROM_ALL gpu_check.cpp ${PROJECT_BINARY_DIR}/rushlight_cuda.o)
add_dependencies(gpu_check rushlight_cuda)
target_link_libraries(gpu_check PRIVATE static_fmt cuda_checks op_suite)
link_cuda(gpu_check)
target_link_options(gpu_check PRIVATE -static-libstdc++ -static-libgcc
                    LINKER:--as-needed,--whole-archive,-l:libboost_json.a,-l:libboost_container.a,-l:libutf8proc.a,--no-whole-archive)
set_target_properties(gpu_check PROPERTIES OUTPUT_NAME gpu-check RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
