# Each folder is a library that links only those before it. Its tests link it alone, so a call
# in the wrong direction fails to link.
function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(rushlight_${name} STATIC ${sources})
  target_link_libraries(rushlight_${name} PUBLIC ${ARGN})
endfunction()

add_layer(base Boost::json fmt::fmt Threads::Threads PkgConfig::utf8proc)
target_include_directories(rushlight_base PUBLIC . ../include)
target_compile_definitions(rushlight_base PUBLIC RUSHLIGHT_VERSION="${PROJECT_VERSION}")
add_layer(formats rushlight_base)
add_layer(hub rushlight_formats CURL::libcurl OpenSSL::Crypto)
add_layer(text rushlight_hub PkgConfig::pcre2)

# What programs link: the public headers, and nothing else on the include path.
add_library(rushlight INTERFACE)
target_include_directories(rushlight INTERFACE ../include)
target_compile_features(rushlight INTERFACE cxx_std_20)
target_link_libraries(rushlight INTERFACE $<LINK_ONLY:rushlight_text>)
