#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace mote::convert {

inline constexpr char32_t kInvalidCodePoint = 0xffffffff;

constexpr bool is_code_point(char32_t point) { return point < 0xd800 || (point > 0xdfff && point <= 0x10ffff); }

// Removes the first character of `text`, which is not empty; or one byte, when no valid character begins there.
inline char32_t take_code_point(std::string_view& text) {
  constexpr char32_t kLeastByFollowers[] = {0, 0x80, 0x800, 0x10000};
  const auto first = static_cast<uint8_t>(text[0]);
  text.remove_prefix(1);
  if (first < 0x80) return first;
  const size_t followers = first >= 0xf0 ? 3 : first >= 0xe0 ? 2 : 1;
  if (first < 0xc0 || first >= 0xf8 || text.size() < followers) return kInvalidCodePoint;
  char32_t point = first & (0x3f >> followers);
  for (const char byte : text.substr(0, followers)) {
    if ((byte & 0xc0) != 0x80) return kInvalidCodePoint;
    point = point << 6 | (byte & 0x3f);
  }
  if (point < kLeastByFollowers[followers] || !is_code_point(point)) return kInvalidCodePoint;
  text.remove_prefix(followers);
  return point;
}

inline void append_code_point(std::string& text, char32_t point) {
  constexpr uint8_t kMarkByFollowers[] = {0, 0xc0, 0xe0, 0xf0};
  const int followers = point >= 0x10000 ? 3 : point >= 0x800 ? 2 : point >= 0x80 ? 1 : 0;
  text += static_cast<char>(kMarkByFollowers[followers] | point >> (6 * followers));
  for (int i = followers - 1; i >= 0; --i) text += static_cast<char>(0x80 | (point >> (6 * i) & 0x3f));
}

}  // namespace mote::convert
