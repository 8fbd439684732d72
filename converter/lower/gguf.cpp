// DequantizePacked: GGUF's block formats. Each is a formula over bit fields, whose places depend on the element.
#include <algorithm>
#include <bit>
#include <cmath>

#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/import/context.h"
#include "gguf_codebooks.h"

namespace mote::convert {
namespace {

template <class T>
Value list_of(int count, const std::function<double(int)>& entry) {
  std::vector<T> entries(count);
  for (int index = 0; index < count; ++index) entries[index] = static_cast<T>(entry(index));
  return constant({count}, entries);
}

// Reads uint8 [blocks, bytes]. Every result is float32, and broadcasts to [blocks, elements].
class Blocks {
 public:
  Blocks(Value bytes, int elements) : bytes_(bytes), elements_(elements) {}

  // For each element, the unsigned number of up to 9 bits that starts at this bit of the block.
  Value field(int bits, const std::function<int(int)>& start) const {
    bool straddles = false;
    for (int e = 0; e < elements_; ++e) straddles = straddles || start(e) % 8 + bits > 8;
    const auto byte_at = [&](int bit) {
      return cast(gather(bytes_, each<int64_t>([&](int e) { return (start(e) + bit) / 8; }), 1), Type::kInt64);
    };
    const Value word = straddles ? byte_at(0) + byte_at(bits - 1) * 256 : byte_at(0);
    return cast(shift_right(word, each<int64_t>([&](int e) { return start(e) % 8; })) & ((1 << bits) - 1),
                Type::kFloat32);
  }

  // Numbers from byte `offset` on. Each `run` bytes hold `run` of them in their lowest bits, the next `run` above
  // those, and so on. One number serves `shared` elements in a row.
  Value planes(int offset, int bits, int run, int shared = 1) const {
    return field(bits, [&](int e) {
      const int index = e / shared;
      const int plane = index / run;
      const int planes_in_byte = 8 / bits;
      return 8 * (offset + plane / planes_in_byte * run + index % run) + plane % planes_in_byte * bits;
    });
  }

  Value packed(int offset, int bits, int shared = 1) const { return planes(offset, bits, 1, shared); }
  Value signed_bytes(int offset, int shared = 1) const {
    const Value bytes = packed(offset, 8, shared);
    return where(less(bytes, 128), bytes, bytes - 256);
  }
  Value signs(int offset) const { return 1 - 2 * packed(offset, 1); }

  Value half(int offset) const { return cast(little_endian(offset, Type::kUInt16, Type::kFloat16), Type::kFloat32); }
  Value single(int offset) const { return little_endian(offset, Type::kUInt32, Type::kFloat32); }

  // Elements in a row share an index, and take the entries of that row of the table in turn.
  Value look_up(Value table, int width, Value index) const {
    const Value places = index * width + each<float>([&](int e) { return e % width; });
    return cast(gather(table, cast(places, Type::kInt32)), Type::kFloat32);
  }
  Value look_up(std::span<const int8_t> table, int width, Value index) const {
    return look_up(constant<int8_t>({std::ssize(table)}, {table.begin(), table.end()}), width, index);
  }

  template <class T>
  Value each(const std::function<double(int)>& entry) const {
    return list_of<T>(elements_, entry);
  }

 private:
  Value little_endian(int offset, Type bits, Type type) const {
    Value number = scalar(Type::kInt64, 0);
    for (int byte = offset + static_cast<int>(size_of(type)); byte > offset; --byte) {
      number = number * 256 + cast(slice(bytes_, 1, byte - 1, byte), Type::kInt64);
    }
    return reinterpret(cast(number, bits), type);
  }

  Value bytes_;
  int elements_;
};

constexpr int8_t kNonlinearLevels[] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
// Twice the values of float4e2m1, so their scales are halved.
constexpr int8_t kFloat4Levels[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

// Q4_K and Q5_K have a 6-bit scale and offset for each 32 elements. The last four of each keep their two high bits in
// the bytes of the first four.
Value scale_and_offset_k(const Blocks& b, Value codes) {
  const auto six_bits = [&](int offset, int nibble) {
    return b.field(4, [&](int e) { return e < 128 ? 8 * (offset + e / 32) : 8 * (8 + e / 32) + 4 * nibble; }) +
           16 * b.field(2, [&](int e) { return 8 * (offset + e / 32 % 4) + (e < 128 ? 4 : 6); });
  };
  return b.half(0) * six_bits(4, 0) * codes - b.half(2) * six_bits(8, 1);
}

// Each byte is a fraction of 256 in base 3. The bytes are in runs of 32, 16 and 4.
Value tq1_0(const Blocks& b) {
  const auto byte = [](int e) { return e < 160 ? e % 32 : e < 240 ? 32 + e % 16 : 48 + e % 4; };
  const auto digit = [](int e) { return e < 160 ? e / 32 : e < 240 ? (e - 160) / 16 : (e - 240) / 4; };
  const Value shifted = b.field(8, [&](int e) { return 8 * byte(e); }) *
                        b.each<float>([&](int e) { return std::pow(3, digit(e)); }) / 256;
  return b.half(52) * (floor((shifted - floor(shifted)) * 3) - 1);
}

Value mxfp4(const Blocks& b) {
  const Value scales = list_of<float>(256, [](int code) { return std::ldexp(1, code - 128); });
  return b.look_up(scales, 1, b.packed(0, 8, 32)) * b.look_up(kFloat4Levels, 1, b.planes(1, 4, 16));
}

// The scales are float8e4m3fn, with the sign ignored and 0 in place of the positive NaN.
Value nvfp4(const Blocks& b) {
  const Value scales = list_of<float>(256, [](int code) {
    const int exponent = code >> 3 & 15;
    return code == 127 ? 0 : std::ldexp((code & 7) + (exponent == 0 ? 0 : 8), std::max(exponent, 1) - 11);
  });
  return b.look_up(scales, 1, b.packed(0, 8, 16)) * b.look_up(kFloat4Levels, 1, b.planes(4, 4, 8));
}

// Eight signs in seven bits: an even number of them are negative.
Value even_signs(const Blocks& b, const std::function<int(int)>& start) {
  const Value table = list_of<int8_t>(128 * 8, [](int place) {
    const unsigned code = place / 8;
    return ((code | std::popcount(code) << 7) >> place % 8 & 1) != 0 ? -1 : 1;
  });
  return b.look_up(table, 8, b.field(7, start));
}

// Each 32 elements have a word, `pitch` bytes after the last, of four sets of signs and then a scale.
Value signed_and_scaled(const Blocks& b, int offset, int pitch, double unit, Value sizes) {
  const auto word = [&](int e) { return 8 * (offset + e / 32 * pitch); };
  const Value scale = b.half(0) * (b.field(4, [&](int e) { return word(e) + 28; }) + 0.5) * unit;
  return scale * sizes * even_signs(b, [&](int e) { return word(e) + e / 8 % 4 * 7; });
}

Value iq2_xxs(const Blocks& b) {
  const Value index = b.field(8, [](int e) { return 8 * (2 + e / 32 * 8 + e / 8 % 4); });
  return signed_and_scaled(b, 6, 8, 0.25, b.look_up(gguf::iq2xxs_grid, 8, index));
}

Value iq2_xs(const Blocks& b) {
  const auto word = [](int e) { return 16 + e / 8 * 16; };
  const Value scale = b.half(0) * (b.packed(66, 4, 16) + 0.5) * 0.25;
  return scale * b.look_up(gguf::iq2xs_grid, 8, b.field(9, word)) * even_signs(b, [&](int e) { return word(e) + 9; });
}

Value iq2_s(const Blocks& b) {
  const Value sizes = b.look_up(gguf::iq2s_grid, 8, b.packed(2, 8, 8) + 256 * b.packed(66, 2, 8));
  return b.half(0) * (b.packed(74, 4, 16) + 0.5) * 0.25 * sizes * b.signs(34);
}

Value iq3_xxs(const Blocks& b) {
  return signed_and_scaled(b, 66, 4, 0.5, b.look_up(gguf::iq3xxs_grid, 4, b.packed(2, 8, 4)));
}

Value iq3_s(const Blocks& b) {
  const Value sizes = b.look_up(gguf::iq3s_grid, 4, b.packed(2, 8, 4) + 256 * b.packed(66, 1, 4));
  return b.half(0) * (2 * b.packed(106, 4, 32) + 1) * sizes * b.signs(74);
}

Value shifted_ternary(const Blocks& b, Value unit, Value scale, Value index, Value shifts_down) {
  return unit * (2 * scale + 1) * (b.look_up(gguf::iq1s_grid, 8, index) + (0.125 - 0.25 * shifts_down));
}

Value iq1_s(const Blocks& b) {
  const auto word = [](int e) { return 8 * (34 + e / 32 * 2); };
  const Value index = b.packed(2, 8, 8) + 256 * b.field(3, [&](int e) { return word(e) + e / 8 % 4 * 3; });
  return shifted_ternary(b, b.half(0), b.field(3, [&](int e) { return word(e) + 12; }), index,
                         b.field(1, [&](int e) { return word(e) + 15; }));
}

// The block's float16 scale is the top four bits of each of four words, which also hold the 3-bit scales.
Value iq1_m(const Blocks& b) {
  Value bits = scalar(Type::kFloat32, 0);
  for (int word = 3; word >= 0; --word) bits = bits * 16 + b.field(4, [&](int) { return 8 * 48 + 16 * word + 12; });
  const Value unit = cast(reinterpret(cast(bits, Type::kUInt16), Type::kFloat16), Type::kFloat32);
  const auto nibble = [](int e) { return 8 * 32 + e / 8 * 4; };
  return shifted_ternary(b, unit, b.field(3, [](int e) { return 8 * 48 + e / 64 * 16 + e / 16 % 4 * 3; }),
                         b.packed(0, 8, 8) + 256 * b.field(3, nibble),
                         b.field(1, [&](int e) { return nibble(e) + 3; }));
}

Value q2_k(const Blocks& b) {
  const auto nibble = [&](int which) { return b.field(4, [&](int e) { return e / 16 * 8 + 4 * which; }); };
  return b.half(80) * nibble(0) * b.planes(16, 2, 32) - b.half(82) * nibble(1);
}

Value q3_k(const Blocks& b) {
  const Value scale = b.planes(96, 4, 8, 16) + 16 * b.planes(104, 2, 4, 16) - 32;
  return b.half(108) * scale * (b.planes(32, 2, 32) + 4 * b.planes(0, 1, 32) - 4);
}

Value q6_k(const Blocks& b) {
  return b.half(208) * b.signed_bytes(192, 16) * (b.planes(0, 4, 64) + 16 * b.planes(128, 2, 32) - 32);
}

Value iq4_xs(const Blocks& b) {
  const Value scale = b.packed(4, 4, 32) + 16 * b.packed(2, 2, 32) - 32;
  return b.half(0) * scale * b.look_up(kNonlinearLevels, 1, b.planes(8, 4, 16));
}

struct Format {
  const char* name;
  int elements;
  int bytes;
  Value (*decode)(const Blocks&);
};

const Format kFormats[] = {
    {"q1_0", 128, 18, [](const Blocks& b) { return b.half(0) * -b.signs(2); }},
    {"q2_0", 64, 18, [](const Blocks& b) { return b.half(0) * (b.packed(2, 2) - 1); }},
    {"q4_0", 32, 18, [](const Blocks& b) { return b.half(0) * (b.planes(2, 4, 16) - 8); }},
    {"q4_1", 32, 20, [](const Blocks& b) { return b.half(0) * b.planes(4, 4, 16) + b.half(2); }},
    {"q5_0", 32, 22, [](const Blocks& b) { return b.half(0) * (b.planes(6, 4, 16) + 16 * b.packed(2, 1) - 16); }},
    {"q5_1", 32, 24,
     [](const Blocks& b) { return b.half(0) * (b.planes(8, 4, 16) + 16 * b.packed(4, 1)) + b.half(2); }},
    {"q8_0", 32, 34, [](const Blocks& b) { return b.half(0) * b.signed_bytes(2); }},
    {"q8_1", 32, 36, [](const Blocks& b) { return b.half(0) * b.signed_bytes(4); }},
    {"q2_k", 256, 84, q2_k},
    {"q3_k", 256, 110, q3_k},
    {"q4_k", 256, 144, [](const Blocks& b) { return scale_and_offset_k(b, b.planes(16, 4, 32)); }},
    {"q5_k", 256, 176,
     [](const Blocks& b) { return scale_and_offset_k(b, b.planes(48, 4, 32) + 16 * b.planes(16, 1, 32)); }},
    {"q6_k", 256, 210, q6_k},
    {"q8_k", 256, 292, [](const Blocks& b) { return b.single(0) * b.signed_bytes(4); }},
    {"iq1_s", 256, 50, iq1_s},
    {"iq1_m", 256, 56, iq1_m},
    {"iq2_xxs", 256, 66, iq2_xxs},
    {"iq2_xs", 256, 74, iq2_xs},
    {"iq2_s", 256, 82, iq2_s},
    {"iq3_xxs", 256, 98, iq3_xxs},
    {"iq3_s", 256, 110, iq3_s},
    {"iq4_nl", 32, 18, [](const Blocks& b) { return b.half(0) * b.look_up(kNonlinearLevels, 1, b.planes(2, 4, 16)); }},
    {"iq4_xs", 256, 136, iq4_xs},
    {"tq1_0", 256, 54, tq1_0},
    {"tq2_0", 256, 66, [](const Blocks& b) { return b.half(64) * (b.planes(0, 2, 32) - 1); }},
    {"mxfp4", 32, 17, mxfp4},
    {"nvfp4", 64, 36, nvfp4},
};

Results dequantize_packed(Context& c) {
  const std::string name = c.text("format");
  const auto* format = std::find_if(std::begin(kFormats), std::end(kFormats),
                                    [&](const Format& known) { return name == text_of("gguf:", known.name); });
  if (format == std::end(kFormats)) invalid("the format \"", name, "\" is not one that ONNX defines");
  if (c[0].type() != Type::kUInt8) invalid("the input must be uint8, not ", c[0].type());
  expect_rank(c[0], "the input", 1);
  const Type type = c.type("output_dtype", Type::kFloat32);
  if (!is_float(type) || size_of(type) < 2) invalid("output_dtype cannot be ", type);
  const Ints sizes = c.integers("shape");
  int64_t count = 1;
  for (const int64_t size : sizes) {
    if (size < 0 || size > INT32_MAX || (count *= size) > INT32_MAX) invalid("the shape ", sizes, " is out of range");
  }
  if (sizes.empty() || sizes.back() % format->elements != 0) {
    invalid("the shape ", sizes, " must end in a multiple of ", format->elements);
  }
  const int64_t blocks = count / format->elements;
  const int64_t bytes = blocks * format->bytes;
  require(equal(size_along(c[0], 0), static_cast<double>(bytes)), text_of("the input must have ", bytes, " bytes"));
  const Value y = format->decode({reshape(c[0], {blocks, format->bytes}), format->elements});
  return reshape(cast(y, type), constant(sizes));
}

const OperatorTable kOperators = {
    {"DequantizePacked", 29, "format output_dtype shape", Wrap::kNothing, dequantize_packed},
};

}  // namespace
}  // namespace mote::convert
