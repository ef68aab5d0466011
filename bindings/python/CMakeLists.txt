execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
target_compile_definitions(_core PRIVATE RUSHLIGHT_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE rushlight)
if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION rushlight COMPONENT wheel)
  install(TARGETS rushlight_cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
endif()

# build/python is an importable copy of the package, for the tests and the benchmarks.
set(package ${PROJECT_BINARY_DIR}/python/rushlight)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/rushlight rushlight/*.py*)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/rushlight/${module} ${package}/${module} SYMBOLIC)
endforeach()
