// Regular expressions in RE2's syntax, as trees.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mote::convert {

inline constexpr int32_t kCodePoints = 0x110000;

// Half-open ranges of code points, in any order.
using CharacterSet = std::vector<std::pair<int32_t, int32_t>>;
bool contains(const CharacterSet& set, int32_t character);
// What \w matches.
const CharacterSet& word_characters();

struct Regex {
  enum class Kind : uint8_t {
    kSequence,
    kChoice,
    kRepeat,
    kCharacter,
    // These match no characters.
    kTextStart,
    kTextEnd,
    kLineStart,
    kLineEnd,
    kWordBoundary,
    kNoWordBoundary
  };

  Kind kind = Kind::kSequence;
  std::vector<Regex> parts;
  CharacterSet characters;
  // For a repeat. A negative `most` is no limit.
  int least = 0;
  int most = 0;
};

// Groups capture nothing, and lazy repeats are as greedy ones: neither changes which texts match.
Regex parse_regex(const std::string& pattern);

}  // namespace mote::convert
