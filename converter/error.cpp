#include "converter/error.h"

#include <cstdio>

namespace mote::convert {

void append_text(std::string& text, std::string_view piece) { text += piece; }

void append_text(std::string& text, Type type) { text += name_of(type); }

void append_text(std::string& text, const std::vector<int64_t>& list) {
  text += '[';
  for (size_t index = 0; index < list.size(); ++index) text += (index == 0 ? "" : ", ") + std::to_string(list[index]);
  text += ']';
}

void append_real(std::string& text, double number) {
  char digits[32];
  text.append(digits, static_cast<size_t>(std::snprintf(digits, sizeof digits, "%g", number)));
}

}  // namespace mote::convert
