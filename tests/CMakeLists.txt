find_package(GTest REQUIRED)
include(GoogleTest)

# Outside test files are kept beside the repository.
cmake_path(SET shared_data NORMALIZE ${PROJECT_SOURCE_DIR}/../shared/data)
add_compile_definitions(RUSHLIGHT_SHARED_DATA="${shared_data}")

# The tests of ops, which every back end must pass. A program that links them says which back ends it has.
file(GLOB op_tests CONFIGURE_DEPENDS backend/*_test.cpp)
add_library(op_suite OBJECT ${op_tests})
target_include_directories(op_suite PUBLIC .)
target_compile_options(op_suite PUBLIC -O0)
target_link_libraries(op_suite PUBLIC rushlight_backend GTest::gmock)
if(TARGET rushlight_cuda)
  add_subdirectory(cuda)
endif()

# One program for each folder of src/.
foreach(layer base formats hub text image backend models engine tasks)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  list(REMOVE_ITEM sources ${op_tests})
  if(NOT sources)
    continue()
  endif()
  add_executable(${layer}_test ${sources})
  target_include_directories(${layer}_test PRIVATE .)
  # Test code is slow to optimize and quick to run.
  target_compile_options(${layer}_test PRIVATE -O0)
  target_link_libraries(${layer}_test PRIVATE rushlight_${layer} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${layer}_test DISCOVERY_MODE PRE_TEST)
endforeach()
target_link_libraries(backend_test PRIVATE op_suite)

foreach(program many_callers write_logits)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE rushlight)
endforeach()

# It replaces the thread pool, and so needs the library's own headers.
add_executable(balance ../bench/balance.cpp)
target_link_libraries(balance PRIVATE rushlight_tasks)

add_executable(api_timer ../bench/api_timer.cpp)
target_link_libraries(api_timer PRIVATE rushlight)

add_executable(show_pixels show_pixels.cpp)
target_link_libraries(show_pixels PRIVATE rushlight_models)
