file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(rushlight_cli ${sources})
target_compile_definitions(rushlight_cli PRIVATE RUSHLIGHT_VERSION="${PROJECT_VERSION}")
target_link_libraries(rushlight_cli PRIVATE rushlight rushlight_server Boost::json CLI11::CLI11 fmt::fmt
                                            PkgConfig::libedit)
set_target_properties(rushlight_cli PROPERTIES OUTPUT_NAME rushlight RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# CLI11's templates take long to optimize, and run once.
file(GLOB declarations CONFIGURE_DEPENDS main.cpp *flags.cpp)
set_source_files_properties(${declarations} PROPERTIES COMPILE_OPTIONS -O1)
