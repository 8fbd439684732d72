#pragma once

#include "mote/mote.h"
#include "runtime/core/tensor.h"

namespace mote {

// What a % in a message stands for: an integer, text, a type's name or a shape.
struct MessageArgument {
  enum class Kind : uint8_t { kInteger, kText, kTensor, kShape };

  // NOLINTBEGIN(google-explicit-constructor): arguments convert on the way in
  template <class Integer>
    requires requires(Integer value) { value % 2; }
  MessageArgument(Integer value) : kind(Kind::kInteger), integer(static_cast<int64_t>(value)) {}
  MessageArgument(const char* value) : kind(Kind::kText), text(value) {}
  MessageArgument(Type value) : kind(Kind::kText), text(name_of(value)) {}
  MessageArgument(const Tensor& value) : kind(Kind::kTensor), tensor(&value) {}
  MessageArgument(const Shape& value) : kind(Kind::kShape), shape(&value) {}
  // NOLINTEND(google-explicit-constructor)

  Kind kind;
  union {
    int64_t integer;
    const char* text;
    const Tensor* tensor;
    const Shape* shape;
  };
};

// Adds to the end of the message, cutting it short if it must. `error` may be null.
void append_message(mote_error* error, const char* format, const MessageArgument* arguments);

template <class... Arguments>
void say([[maybe_unused]] mote_error* error, [[maybe_unused]] const char* format,
         [[maybe_unused]] const Arguments&... arguments) {
#ifndef MOTE_FIXED_PLAN
  if constexpr (sizeof...(arguments) == 0) {
    append_message(error, format, nullptr);
  } else {
    const MessageArgument list[] = {arguments...};
    append_message(error, format, list);
  }
#endif
}

}  // namespace mote
