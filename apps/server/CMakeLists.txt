file(GLOB assets CONFIGURE_DEPENDS openapi.json playground/*.*)
add_custom_command(OUTPUT assets.cpp DEPENDS ${assets} embed.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DFILES=${assets}" -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(rushlight_server STATIC ${sources} assets.cpp)
target_include_directories(rushlight_server PRIVATE . INTERFACE ..)
target_compile_definitions(rushlight_server PRIVATE RUSHLIGHT_VERSION="${PROJECT_VERSION}")
target_link_libraries(rushlight_server PRIVATE rushlight Boost::json fmt::fmt OpenSSL::Crypto PkgConfig::prometheus)
# A request spends microseconds here, so a quicker build is worth more than quicker code.
target_compile_options(rushlight_server PRIVATE -O1)
