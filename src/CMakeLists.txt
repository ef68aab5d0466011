# All the objects below in one file, librushlight.a, to be installed.
add_library(rushlight_archive STATIC)
set_target_properties(rushlight_archive PROPERTIES OUTPUT_NAME rushlight LINKER_LANGUAGE CXX)

# Each folder is a library that links only those before it. Its tests link it alone, so a call
# in the wrong direction fails to link.
function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(cpu/kernels|cuda/module|cuda/probe)/[^/]*$")
  add_library(rushlight_${name} STATIC ${sources})
  target_link_libraries(rushlight_${name} PUBLIC ${ARGN})
  target_sources(rushlight_archive PRIVATE $<TARGET_OBJECTS:rushlight_${name}>)
endfunction()

add_layer(base Boost::json fmt::fmt Threads::Threads PkgConfig::utf8proc)
target_include_directories(rushlight_base PUBLIC . ../include)
target_compile_definitions(rushlight_base PUBLIC RUSHLIGHT_VERSION="${PROJECT_VERSION}")
add_layer(formats rushlight_base)
add_layer(hub rushlight_formats CURL::libcurl OpenSSL::Crypto)
add_layer(text rushlight_hub PkgConfig::pcre2)
add_layer(image rushlight_base OpenSSL::Crypto PkgConfig::jpeg PkgConfig::png PkgConfig::webp)
add_layer(backend rushlight_formats ${CMAKE_DL_LIBS})
add_layer(models rushlight_backend rushlight_image)
add_layer(engine rushlight_models)
add_layer(tasks rushlight_engine rushlight_text)

# The kernels are one source, compiled once for each instruction set.
function(add_level name)
  add_library(rushlight_${name} OBJECT backend/cpu/kernels/table.cpp)
  target_link_libraries(rushlight_${name} PRIVATE rushlight_base)
  target_compile_definitions(rushlight_${name} PRIVATE RUSHLIGHT_LEVEL="${name}" RUSHLIGHT_TABLE=${name}_kernels)
  target_compile_options(rushlight_${name} PRIVATE -O2 -ftree-vectorize -fno-math-errno -Wno-psabi ${ARGN})
  target_sources(rushlight_backend PRIVATE $<TARGET_OBJECTS:rushlight_${name}>)
  target_sources(rushlight_archive PRIVATE $<TARGET_OBJECTS:rushlight_${name}>)
endfunction()

add_level(portable -DRUSHLIGHT_PORTABLE)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mf16c)
  add_level(avx2 ${avx2})
  add_level(avxvnni ${avx2} -mavxvnni)
  # GCC 12 warns of its own AVX-512 intrinsics' undefined operands.
  add_level(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni
            -Wno-uninitialized)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_level(neon -march=armv8.2-a+dotprod)
endif()

# Plain loops over every weight, logit or pixel, that the compiler should vectorize.
set_source_files_properties(formats/dequantize.cpp formats/quantize.cpp backend/cpu/packed_matrix.cpp
                            engine/sampler.cpp image/bitmap.cpp
                            PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")

# What programs link: the public headers, and nothing else on the include path.
add_library(rushlight INTERFACE)
add_library(rushlight::rushlight ALIAS rushlight)
target_include_directories(rushlight INTERFACE ../include)
target_compile_features(rushlight INTERFACE cxx_std_20)
target_link_libraries(rushlight INTERFACE $<LINK_ONLY:rushlight_tasks>)
