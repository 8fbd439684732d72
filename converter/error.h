#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "runtime/core/type.h"

namespace mote::convert {

// JavaScript errors carry these as their `code`.
enum class ErrorCode : uint8_t {
  kInvalidModel,
  kUnsupported,
  kInvalidOption,
  kInvalidInput,
  kLimitExceeded,
  kRunFailed
};

// Anything wrong with what the user gave. The message is complete, and ready to show.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

void append_text(std::string& text, std::string_view piece);
void append_text(std::string& text, Type type);
// Shows a list as [1, 2, 3].
void append_text(std::string& text, const std::vector<int64_t>& list);
void append_real(std::string& text, double number);

template <class Number>
  requires std::is_arithmetic_v<Number>
void append_text(std::string& text, Number number) {
  if constexpr (std::is_floating_point_v<Number>) {
    append_real(text, number);
  } else {
    text += std::to_string(number);
  }
}

// Joins text, numbers, types and lists.
template <class... Pieces>
std::string text_of(const Pieces&... pieces) {
  std::string text;
  (append_text(text, pieces), ...);
  return text;
}

// The model breaks the ONNX specification. Inside a lowering, the importer adds the node's name.
template <class... Pieces>
[[noreturn]] void invalid(const Pieces&... pieces) {
  throw Error(ErrorCode::kInvalidModel, text_of(pieces...));
}

// The model is valid, but mote cannot run it.
template <class... Pieces>
[[noreturn]] void unsupported(const Pieces&... pieces) {
  throw Error(ErrorCode::kUnsupported, text_of(pieces...));
}

}  // namespace mote::convert
