#pragma once

#include "converter/error.h"

namespace mote::firmware {

using convert::text_of;

// Something that the user gave is wrong, or a tool failed.
template <class... Pieces>
[[noreturn]] void fail(const Pieces&... pieces) {
  throw convert::Error(convert::ErrorCode::kInvalidInput, text_of(pieces...));
}

// Calls `action`, and puts "`subject`: " before the message of any convert::Error that it throws.
template <class Action>
auto about(const std::string& subject, const Action& action) {
  try {
    return action();
  } catch (const convert::Error& error) {
    throw convert::Error(error.code(), text_of(subject, ": ", error.what()));
  }
}

// "a, b, c"
inline std::string joined(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += (&word == words.data() ? "" : ", ") + word;
  return text;
}

}  // namespace mote::firmware
