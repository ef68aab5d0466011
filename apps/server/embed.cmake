# Writes assets.cpp, which holds the bytes of FILES under their names.
foreach(file IN LISTS FILES)
  cmake_path(GET file FILENAME name)
  file(READ ${file} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${digits}")
  string(APPEND entries "    {\"${name}\", \"${escaped}\"sv},\n")
endforeach()
file(WRITE assets.cpp "#include \"assets.h\"

using namespace std::string_view_literals;

const std::map<std::string_view, std::string_view> rushlight::server::kAssets = {
${entries}};
")
