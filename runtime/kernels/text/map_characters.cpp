// Replaces the code points of a table by int32 [ranges, 4] rules in ascending order, so that Unicode's case tables are
// in the models that need them and not in the runtime. Bytes that are not UTF-8 are kept.
#include "format/contracts/text.h"
#include "runtime/kernels/text/text.h"

namespace mote {
namespace {

// Adds `shift` to every `stride`th code point from `first` to `last`.
struct Rule {
  uint32_t first, last, stride, shift;
};

bool prepare(Step& step) {
  if (!step.expect(kMapCharacters.table, Type::kUInt8, 2) || !step.expect(kMapCharacters.rules, Type::kInt32, 2))
    return false;
  if (step.in(kMapCharacters.rules).dims[1] != 4) return step.malformed();
  // A change of case turns at most two bytes into three.
  const Tensor& table = step.in(kMapCharacters.table);
  return step.set_output(0, Type::kUInt8, Shape().push(table.dims[0]).push(int64_t{table.dims[1]} * 3 / 2));
}

// The length of the character that `text` starts with, or 0 when it is not well formed.
int decode(Text text, uint32_t& point) {
  point = *text.begin;
  if (point < 0x80) return 1;
  const int length = point < 0xe0 ? 2 : point < 0xf0 ? 3 : 4;
  if (point < 0xc2 || text.size() < static_cast<size_t>(length)) return 0;
  point &= 0x7fU >> length;
  for (int i = 1; i < length; ++i) {
    if ((text.begin[i] & 0xc0) != 0x80) return 0;
    point = point << 6 | (text.begin[i] & 0x3f);
  }
  return length;
}

int encode(uint32_t point, uint8_t (&bytes)[4]) {
  const int length = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
  for (int i = length - 1; i > 0; --i, point >>= 6) bytes[i] = static_cast<uint8_t>(0x80 | (point & 0x3f));
  bytes[0] = static_cast<uint8_t>(length == 1 ? point : 0xf00U >> length | point);
  return length;
}

uint32_t shift_of(uint32_t point, const Tensor& rules) {
  for (int32_t i = 0; i < rules.dims[0] && rules.as<Rule>()[i].first <= point; ++i) {
    const Rule& rule = rules.as<Rule>()[i];
    if (point <= rule.last && rule.stride != 0 && (point - rule.first) % rule.stride == 0) return rule.shift;
  }
  return 0;
}

bool run(const Step& step, uint32_t /*begin*/, uint32_t /*end*/) {
  const Tensor& table = step.out();
  clear(table);
  for (int32_t row = 0; row < table.dims[0]; ++row) {
    uint8_t* out = table.as<uint8_t>() + static_cast<size_t>(row) * table.dims[1];
    const uint8_t* const out_end = out + table.dims[1];
    for (Text text = text_of_row(step.in(kMapCharacters.table), row); text.size() != 0;) {
      uint32_t point = 0;
      const int length = decode(text, point);
      const uint32_t shift = length == 0 ? 0 : shift_of(point, step.in(kMapCharacters.rules));
      uint8_t bytes[4] = {*text.begin};
      const int written = shift == 0 ? 1 : encode(point + shift, bytes);
      text.begin += shift == 0 ? 1 : length;
      if (out_end - out < written) return step.malformed();
      for (int i = 0; i < written; ++i) *out++ = bytes[i];
    }
  }
  return true;
}

}  // namespace

MOTE_KERNEL(map_characters, prepare, run);

}  // namespace mote
