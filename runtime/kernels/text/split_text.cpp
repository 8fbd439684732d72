// Splits each row of a table.
#include "format/contracts/text.h"
#include "format/text_generated.h"
#include "runtime/core/params.h"
#include "runtime/kernels/text/text.h"

namespace mote {
namespace {

// Yields the pieces of one row, as Python's str.split does.
class Splitter {
 public:
  Splitter(const fb::SplitText& params, Text text) : rest_(text), splits_left_(params.max_splits()) {
    if (params.delimiter() != nullptr) {
      delimiter_ = params.delimiter()->Data();
      delimiter_size_ = params.delimiter()->size();
    }
  }

  bool next(Text& piece) {
    if (delimiter_size_ == 0) {
      while (rest_.size() != 0 && is_space(*rest_.begin)) ++rest_.begin;
      finished_ = rest_.size() == 0;
    }
    if (finished_) return false;
    piece.begin = rest_.begin;
    while (rest_.size() != 0 && (splits_left_ == 0 || !at_delimiter())) ++rest_.begin;
    piece.end = rest_.begin;
    finished_ = rest_.size() == 0;
    if (!finished_) rest_.begin += delimiter_size_;
    --splits_left_;
    return true;
  }

 private:
  bool at_delimiter() const {
    if (delimiter_size_ == 0) return is_space(*rest_.begin);
    size_t matched = 0;
    while (matched < min(delimiter_size_, rest_.size()) && rest_.begin[matched] == delimiter_[matched]) ++matched;
    return matched == delimiter_size_;
  }

  Text rest_;
  uint32_t splits_left_;
  const uint8_t* delimiter_ = nullptr;
  size_t delimiter_size_ = 0;
  bool finished_ = false;
};

bool prepare(Step& step) {
  const auto* params = checked_params(step, kSplitText);
  if (params == nullptr || !step.expect(0, Type::kUInt8, 2) || !step.read(0)) return false;
  const Tensor& table = step.in(0);
  int64_t most = 0;
  int64_t longest = 0;
  for (int32_t row = 0; row < table.dims[0]; ++row) {
    Splitter splitter(*params, text_of_row(table, row));
    int64_t count = 0;
    for (Text piece{}; splitter.next(piece); ++count) longest = max(longest, static_cast<int64_t>(piece.size()));
    most = max(most, count);
  }
  return step.set_output(0, Type::kUInt8, Shape().push(table.dims[0]).push(most).push(longest)) &&
         step.set_output(1, Type::kInt64, Shape().push(table.dims[0]));
}

bool run(const Step& step, uint32_t /*begin*/, uint32_t /*end*/) {
  const Tensor& pieces = step.out(0);
  clear(pieces);
  for (int32_t row = 0; row < pieces.dims[0]; ++row) {
    Splitter splitter(params_of(step, kSplitText), text_of_row(step.in(0), row));
    int32_t count = 0;
    for (Text piece{}; count < pieces.dims[1] && splitter.next(piece); ++count) {
      uint8_t* out = pieces.as<uint8_t>() + (static_cast<size_t>(row) * pieces.dims[1] + count) * pieces.dims[2];
      for (size_t i = 0; i < min<size_t>(piece.size(), pieces.dims[2]); ++i) out[i] = piece.begin[i];
    }
    step.out(1).as<int64_t>()[row] = count;
  }
  return true;
}

}  // namespace

MOTE_KERNEL(split_text, prepare, run);

}  // namespace mote
