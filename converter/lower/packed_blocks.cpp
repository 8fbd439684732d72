// com.microsoft.GatherPacked, whose table is in one of GGUF's block formats. Only the rows gathered are decoded.
#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/window.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

// Reads the fields of blocks, given as int32 [blocks, bytes]. Each result is [blocks, entries].
struct Blocks {
  Value bytes;

  Value at(int64_t start, int64_t count = 1) const { return slice(bytes, 1, start, start + count); }
  Value word(int64_t start) const { return at(start) + at(start + 1) * 256; }
  Value half(int64_t start, Type type = Type::kFloat16) const {
    return cast(reinterpret(cast(word(start), Type::kUInt16), type), Type::kFloat32);
  }
  Value signed_at(int64_t start, int64_t count) const {
    return cast(cast(at(start, count), Type::kInt8), Type::kInt32);
  }
  // Numbers of `bits` each. Within each run of bytes, the lowest bits of all come first, then the next, and so on.
  Value planes(int64_t start, int64_t count, int64_t bits, int64_t run) const {
    const Value runs = split_axis(at(start, count), 1, {count / run, 1, run});
    const Value shifts = cast(unsqueeze(iota(8 / bits) * integer(bits), {1}), Type::kInt32);
    return merge_axes(shift_right(runs, shifts) & ((1 << bits) - 1), 1, 4);
  }
};

Value real(Value integers) { return cast(integers, Type::kFloat32); }

// One entry for each group, as one for each of a block's 256 elements.
Value spread(Value groups) { return gather(groups, iota(256) / integer(256 / groups.dim(1)), 1); }

Value nonlinear(Value codes) {
  return gather(constant<float>({16}, {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}),
                codes);
}

Value q5_k(const Blocks& b) {
  // Eight numbers of 6 bits. The last four are put together from a shared byte and the first four's spare bits.
  const auto six_bits = [&](int64_t start, int64_t shift) {
    const Value last = (shift_right(b.at(12, 4), shift) & 15) + shift_right(b.at(start, 4), 6) * 16;
    return real(concat({b.at(start, 4) & 63, last}, 1));
  };
  const Value levels = real(b.planes(48, 128, 4, 32) + b.planes(16, 32, 1, 32) * 16);
  return spread(b.half(0) * six_bits(4, 0)) * levels - spread(b.half(2) * six_bits(8, 4));
}

Value q6_k(const Blocks& b) {
  const Value levels = real(b.planes(0, 128, 4, 64) + b.planes(128, 64, 2, 32) * 16 - 32);
  return spread(b.half(208) * real(b.signed_at(192, 16))) * levels;
}

Value iq4_xs(const Blocks& b) {
  const Value scales = real(b.planes(4, 4, 4, 1) + b.planes(2, 2, 2, 1) * 16 - 32);
  return spread(b.half(0) * scales) * nonlinear(b.planes(8, 128, 4, 16));
}

struct Format {
  int64_t id;
  int64_t elements;
  int64_t bytes;
  Value (*decode)(const Blocks&);
};

constexpr Format kFormats[] = {
    // F32, F16 and BF16.
    {0, 1, 4, [](const Blocks& b) { return reinterpret(b.word(0) | shift_left(b.word(2), 16), Type::kFloat32); }},
    {1, 1, 2, [](const Blocks& b) { return b.half(0); }},
    {30, 1, 2, [](const Blocks& b) { return b.half(0, Type::kBFloat16); }},
    // Q2_0, Q4_0, Q5_0, Q8_0 and IQ4_NL.
    {42, 64, 18, [](const Blocks& b) { return b.half(0) * real(b.planes(2, 16, 2, 1) - 1); }},
    {2, 32, 18, [](const Blocks& b) { return b.half(0) * real(b.planes(2, 16, 4, 16) - 8); }},
    {6, 32, 22,
     [](const Blocks& b) { return b.half(0) * real(b.planes(6, 16, 4, 16) + b.planes(2, 4, 1, 1) * 16 - 16); }},
    {8, 32, 34, [](const Blocks& b) { return b.half(0) * real(b.signed_at(2, 32)); }},
    {20, 32, 18, [](const Blocks& b) { return b.half(0) * nonlinear(b.planes(2, 16, 4, 16)); }},
    {13, 256, 176, q5_k},
    {14, 256, 210, q6_k},
    {23, 256, 136, iq4_xs},
};

Results gather_packed(Context& c) {
  const int64_t id = c.integer("packed_type");
  const Format* format = std::ranges::find(kFormats, id, &Format::id);
  if (format == std::end(kFormats)) unsupported("packed_type ", id, " is not supported");
  const int64_t width = c.integer("K");
  if (width < 1 || width > INT32_MAX || width % format->elements != 0) {
    invalid("K is ", width, " but must be a positive multiple of ", format->elements);
  }
  expect_rank(c[0], "the data", 2);
  if (c[0].type() != Type::kUInt8) invalid("the data is ", c[0].type(), ", but it must be uint8");
  const int64_t count = width / format->elements;
  require(equal(size_along(c[0], 1), integer(count * format->bytes)), "the data's rows do not hold K elements");
  // An index out of range chooses the first row.
  const Value indices = flat(cast(c[1], Type::kInt64));
  const Value rows = gather(c[0], where(less(indices, size_along(c[0], 0)), maximum(indices, 0), 0));
  const Value blocks = reshape(cast(rows, Type::kInt32), {size_along(rows, 0) * integer(count), format->bytes});
  return cast(reshape(format->decode({blocks}), {shape_of(c[1]), width}), c.type("output_dtype", Type::kBFloat16));
}

const OperatorTable kOperators = {
    {"com.microsoft.GatherPacked", 1, "K output_dtype packed_type", Wrap::kNothing, gather_packed},
};

}  // namespace
}  // namespace mote::convert
