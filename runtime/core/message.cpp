#include "runtime/core/message.h"

namespace mote {
namespace {

class Writer {
 public:
  explicit Writer(mote_error& error) : at_(error.message), last_(error.message + sizeof error.message - 1) {
    while (at_ < last_ && *at_ != '\0') ++at_;
  }
  ~Writer() { *at_ = '\0'; }

  void put(char letter) {
    if (at_ < last_) *at_++ = letter;
  }

  // Names come from the file, and a very long one must leave room for the cause.
  void put_text(const char* text) {
    constexpr int kLongest = 160;
    for (int length = 0; text[length] != '\0' && length < kLongest; ++length) put(text[length]);
  }

  void put_integer(int64_t value) {
    if (value < 0) put('-');
    put_digits(value < 0 ? 0 - static_cast<uint64_t>(value) : static_cast<uint64_t>(value));
  }

  void put_shape(const Shape& shape) {
    put('[');
    for (int axis = 0; axis < min(shape.rank, kMaxRank); ++axis) {
      if (axis > 0) put_text(", ");
      put_integer(shape.dims[axis]);
    }
    put(']');
  }

 private:
  void put_digits(uint64_t value) {
    if (value >= 10) put_digits(value / 10);
    put(static_cast<char>('0' + value % 10));
  }

  char* at_;
  char* last_;
};

}  // namespace

void append_message(mote_error* error, const char* format, const MessageArgument* arguments) {
  if (error == nullptr) return;
  Writer writer(*error);
  for (; *format != '\0'; ++format) {
    if (*format != '%' || arguments == nullptr) {
      writer.put(*format);
      continue;
    }
    const MessageArgument& argument = *arguments++;
    switch (argument.kind) {
      case MessageArgument::Kind::kInteger:
        writer.put_integer(argument.integer);
        break;
      case MessageArgument::Kind::kText:
        writer.put_text(argument.text);
        break;
      case MessageArgument::Kind::kTensor:
        writer.put_shape(*argument.tensor);
        break;
      case MessageArgument::Kind::kShape:
        writer.put_shape(*argument.shape);
        break;
    }
  }
}

}  // namespace mote
