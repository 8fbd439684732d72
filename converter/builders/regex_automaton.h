// A regular expression as tables, so that matching needs nothing but look-ups.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mote::convert {

// Characters that the pattern does not tell apart share a symbol. Symbol 0 is U+0000, which stands for either end of
// the text. The last symbol is for the bytes that continue a character, and changes nothing.
struct Automaton {
  // The first code point of symbols 1, 2 and so on, in ascending order.
  std::vector<int32_t> firsts;
  // The state in which a match begins, by the symbol in front of it. State 0 can never match.
  std::vector<int32_t> starts;
  // [states, symbols]: twice the next state, plus 1 if a match ends in front of this symbol.
  std::vector<int32_t> moves;

  size_t symbols() const { return starts.size(); }
  bool can_match_nothing() const;
};

Automaton compile_regex(const std::string& pattern);

}  // namespace mote::convert
