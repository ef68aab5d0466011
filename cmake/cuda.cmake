# The CUDA module and its probe, in rushlight-cuda/. Only `make cuda` builds them, and no other target needs them.
# The module is one source file, so nvcc is called directly, and CMake need not set up a second language.

set(RUSHLIGHT_CUDA_ARCHITECTURES 80 86 89 90 100 120 CACHE STRING "Compute capabilities, in rising order")
find_program(NVCC nvcc PATHS /usr/local/cuda/bin)
set(cuda_source ${PROJECT_SOURCE_DIR}/src/backend/cuda/module/module.cpp)

function(add_cuda_probe name folder)
  add_executable(${name} EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/src/backend/cuda/probe/probe.cpp)
  target_link_libraries(${name} PRIVATE rushlight_backend)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME probe RUNTIME_OUTPUT_DIRECTORY ${folder})
endfunction()

# The oldest architecture also goes in as PTX, which the driver compiles for any GPU that is not listed.
function(compile_cuda object architectures)
  list(GET architectures 0 oldest)
  list(TRANSFORM architectures REPLACE ".+" "-gencode=arch=compute_\\0,code=sm_\\0")
  add_custom_command(OUTPUT ${object} DEPENDS ${cuda_source} DEPFILE ${object}.d VERBATIM
    COMMAND ${NVCC} -x cu -std=c++20 -O2 --expt-relaxed-constexpr --threads 0 -Xcompiler=-fPIC,-fvisibility=hidden
            ${architectures} -gencode=arch=compute_${oldest},code=compute_${oldest}
            -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include -MD -MF ${object}.d -c ${cuda_source} -o ${object})
endfunction()

function(link_cuda name)
  target_link_libraries(${name} PRIVATE CUDA::cudart_static CUDA::cublasLt CUDA::cuda_driver)
  # CMake would also list the folder of the driver's stub, which must not be loaded.
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX BUILD_WITH_INSTALL_RPATH ON
                        INSTALL_RPATH "$ORIGIN/../../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib;${CUDAToolkit_LIBRARY_DIR};/usr/local/cuda/lib64")
endfunction()

function(add_cuda_module name folder architectures)
  compile_cuda(${CMAKE_CURRENT_BINARY_DIR}/${name}.o "${architectures}")
  add_library(${name} MODULE EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  link_cuda(${name})
  set_target_properties(${name} PROPERTIES PREFIX "" OUTPUT_NAME module-${PROJECT_VERSION} LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

if(NVCC)
  set(CUDAToolkit_NVCC_EXECUTABLE ${NVCC} CACHE FILEPATH "")
  find_package(CUDAToolkit 13 QUIET)
endif()
if(NOT TARGET CUDA::cublasLt)
  set(NVCC OFF)
  add_custom_target(rushlight_cuda COMMAND ${CMAKE_COMMAND} -E echo "This needs nvcc and cuBLAS, of CUDA 13 or later."
                    COMMAND ${CMAKE_COMMAND} -E false)
  return()
endif()

add_cuda_module(rushlight_cuda ${PROJECT_BINARY_DIR}/rushlight-cuda "${RUSHLIGHT_CUDA_ARCHITECTURES}")
add_cuda_probe(rushlight_cuda_probe ${PROJECT_BINARY_DIR}/rushlight-cuda)
add_dependencies(rushlight_cuda rushlight_cuda_probe)
