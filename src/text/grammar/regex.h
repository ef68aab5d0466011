#pragma once

#include <string_view>

#include "text/grammar/automaton.h"
#include "text/grammar/regex_parser.h"

namespace rushlight::grammar {

enum class Extent { kWholeText, kAnywhere };

// The texts that `pattern` matches. Recent results are shared, and with them their token masks.
Automaton::Pointer compile_regex(std::string_view pattern, Extent extent,
                                 Dialects dialects = Dialects::kBoth);

}  // namespace rushlight::grammar
