# Finds what the chosen parts need, and names the packages of all that is missing in one message.

if(CMAKE_HOST_APPLE)
  set(installer "brew install")
  execute_process(COMMAND brew --prefix OUTPUT_VARIABLE homebrew OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND CMAKE_PREFIX_PATH ${homebrew})
else()
  set(installer "apt-get install")
endif()

set(missing_packages)

# Looks for a library with find_package(name ...), or for a pkg-config module with `name PKG_CONFIG module`.
macro(need debian_package homebrew_formula name)
  if(CMAKE_HOST_APPLE)
    set(package ${homebrew_formula})
    # A formula that macOS has its own version of is found only in its own folder.
    list(APPEND CMAKE_PREFIX_PATH ${homebrew}/opt/${package})
  else()
    set(package ${debian_package})
  endif()
  if(NOT "${ARGN}" MATCHES "^PKG_CONFIG;")
    find_package(${name} ${ARGN} QUIET)
  elseif(PkgConfig_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${ARGV4})
  endif()
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${package})
  endif()
endmacro()

find_package(Threads REQUIRED)
need(pkg-config pkgconf PkgConfig)
need(libboost-json1.81-dev boost Boost 1.81 COMPONENTS json)
need(libcurl4-openssl-dev curl CURL)
need(libfmt-dev fmt fmt)
need(libssl-dev openssl@3 OpenSSL COMPONENTS Crypto)
need(libpcre2-dev pcre2 pcre2 PKG_CONFIG libpcre2-8)
need(libutf8proc-dev utf8proc utf8proc PKG_CONFIG libutf8proc)
if(RUSHLIGHT_CLI)
  need(libcli11-dev cli11 CLI11)
  need(libedit-dev libedit libedit PKG_CONFIG libedit)
  need(prometheus-cpp-dev prometheus-cpp prometheus PKG_CONFIG prometheus-cpp-core)
endif()
if(RUSHLIGHT_PYTHON)
  need(python3-dev python Python 3.11 COMPONENTS Interpreter Development.Module)
endif()

if(missing_packages)
  list(JOIN missing_packages " " names)
  message(FATAL_ERROR "Rushlight needs libraries that were not found. Install them with\n"
                      "  ${installer} ${names}\n"
                      "Other package managers have them under similar names.")
endif()
