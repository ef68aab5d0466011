find_program(Ruby_EXECUTABLE ruby REQUIRED)
execute_process(COMMAND ${Ruby_EXECUTABLE} -rrbconfig
                        -e "print RbConfig::CONFIG.values_at('rubyhdrdir', 'rubyarchhdrdir').join(59.chr)"
                OUTPUT_VARIABLE ruby_headers COMMAND_ERROR_IS_FATAL ANY)

# Ruby's own symbols come from the process that loads it, so it runs with any build of one Ruby version.
file(GLOB sources CONFIGURE_DEPENDS ext/*.cpp)
add_library(rushlight_ruby MODULE ${sources})
target_include_directories(rushlight_ruby SYSTEM PRIVATE ${ruby_headers})
target_compile_definitions(rushlight_ruby PRIVATE RUSHLIGHT_VERSION="${PROJECT_VERSION}")
target_link_libraries(rushlight_ruby PRIVATE rushlight)
set_target_properties(rushlight_ruby PROPERTIES PREFIX "" OUTPUT_NAME core
                                                LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/ruby/candle)
if(APPLE)
  target_link_options(rushlight_ruby PRIVATE LINKER:-undefined,dynamic_lookup)
  set_target_properties(rushlight_ruby PROPERTIES SUFFIX .bundle)
else()
  target_link_options(rushlight_ruby PRIVATE LINKER:--exclude-libs,ALL)
endif()
