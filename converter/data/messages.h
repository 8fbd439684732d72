// Errors in what a user gives besides the model.
#pragma once

#include "converter/error.h"

namespace mote::convert {

template <class... Pieces>
[[noreturn]] void bad_input(const Pieces&... pieces) {
  throw Error(ErrorCode::kInvalidInput, text_of(pieces...));
}

// Calls `action`, and puts "`subject`: " before the message of any Error that it throws.
template <class Action>
auto about(const std::string& subject, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(error.code(), text_of(subject, ": ", error.what()));
  }
}

// "a, b, c"
inline std::string joined(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += (&word == words.data() ? "" : ", ") + word;
  return text;
}

}  // namespace mote::convert
