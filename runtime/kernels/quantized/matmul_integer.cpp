// The exact int32 product of two 8-bit matrices, less their zero points; it takes an epilogue.
//
// Inputs: a [..., M, K]; b [K, N], or [..., K, N] with the leading axes of a; and optionally the zero points of a (one,
// or one for each row) and of b (one, or one for each column). Each zero point has its matrix's type, int8 or uint8.
// Given input 4, a float32 scale for each column, the result is the float32 sum * scale, plus input 5 if that is there.
//
// Both matrices are widened to 16 bits a piece at a time, with pairs along K side by side for dot_pairs(). That costs
// little beside the products, so b needs no packed layout and may be computed at run time.
#include "format/contracts/quantized.h"
#include "runtime/kernels/elementwise/chain.h"
#include "runtime/simd/bytes.h"

namespace mote {
namespace {

// The microkernel makes kRows by 8 sums, kDepth steps along K at a time. Columns are widened kStrip at a time.
constexpr size_t kRows = 4;
constexpr size_t kDepth = 8;
constexpr size_t kStrip = 16;
// Up to this many rows, widening b costs more than it saves.
constexpr size_t kFewRows = 2;

constexpr int kScales = 4;
constexpr int kBiases = 5;

// A matrix read as uint8: flipping the top bit of an int8 and of its zero point keeps their difference.
struct Operand {
  Operand(const Tensor& matrix, const Tensor& zero_points)
      : data(matrix.as<uint8_t>()),
        zero_points(zero_points.as<uint8_t>()),
        zero_point_stride(zero_points.count() > 1 ? 1 : 0),
        flip(matrix.type == Type::kInt8 ? 0x80 : 0) {}

  int16_t zero_point(size_t index) const {
    return static_cast<int16_t>((zero_points == nullptr ? 0 : zero_points[index * zero_point_stride]) ^ flip);
  }

  const uint8_t* data;
  const uint8_t* zero_points;
  size_t zero_point_stride;
  uint8_t flip;
};

struct Plan {
  explicit Plan(const Step& step) {
    const Tensor& a = step.in(0);
    const Tensor& b = step.in(1);
    batches = b.count(0, b.rank - 2);
    rows = a.count(b.rank - 2, a.rank - 1);
    depth = b.dim_from_end(1);
    columns = b.dim_from_end(0);
    padded_depth = round_up(depth, kDepth);

    // A block's widened rows and its sums stay in the second-level cache.
    const size_t most_rows = step.settings->frugal ? kRows : min<size_t>(128, kRows + (192 << 10) / (padded_depth + 1));
    const size_t most_columns = step.settings->frugal ? kStrip : rows <= kFewRows ? 2048 : 384;
    block_rows = even_share(rows, most_rows, kRows);
    block_columns = even_share(columns, most_columns, kStrip);
    row_blocks = ceil_div(rows, block_rows);
    column_blocks = ceil_div(columns, block_columns);
  }

  static size_t even_share(size_t total, size_t most, size_t multiple) {
    return total == 0 ? multiple : round_up(ceil_div(total, ceil_div(total, most)), multiple);
  }

  size_t batches, rows, depth, columns, padded_depth;
  size_t block_rows, block_columns, row_blocks, column_blocks;
};

// Writes a vector for each kDepth elements, kRows vectors apart, with zeros beyond the row's end.
MOTE_NOINLINE void widen_row(I16x8* to, const uint8_t* from, size_t depth, uint8_t flip, int16_t zero_point) {
  size_t k = 0;
  for (; k + 2 * kDepth <= depth; k += 2 * kDepth, to += 2 * kRows) {
    const U8x16 bytes = load<U8x16>(from + k) ^ flip;
    to[0] = widen_low(bytes) - zero_point;
    to[kRows] = widen_high(bytes) - zero_point;
  }
  for (; k < depth; k += kDepth, to += kRows) {
    int16_t rest[kDepth] = {};
    for (size_t lane = 0; lane < min(kDepth, depth - k); ++lane) {
      rest[lane] = static_cast<int16_t>((from[k + lane] ^ flip) - zero_point);
    }
    *to = load<I16x8>(rest);
  }
}

// Some rows and columns of b.
struct Piece {
  // Rows 0 and 1 as four vectors of four columns. There must be kStrip columns.
  MOTE_INLINE void read_pair(I16x8 pairs[4]) const {
    const U8x16 first = load<U8x16>(data) ^ flip;
    const U8x16 second = load<U8x16>(data + stride) ^ flip;
    const U8x16 low = interleave_low(first, second);
    const U8x16 high = interleave_high(first, second);
    pairs[0] = widen_low(low);
    pairs[1] = widen_high(low);
    pairs[2] = widen_low(high);
    pairs[3] = widen_high(high);
  }

  Piece from(size_t row, size_t column) const {
    return {data + row * stride + column, stride, rows - row, columns - column, flip};
  }

  // Its first kDepth rows and kStrip columns, copied to `buffer` since it has fewer. What fills the rest does not
  // matter: those rows meet zeros in a, and those columns are never stored.
  MOTE_NOINLINE Piece padded(uint8_t (&buffer)[kDepth * kStrip]) const {
    for (size_t row = 0; row < kDepth; ++row) {
      store(buffer + row * kStrip, row < rows ? load_bytes(data + row * stride, columns) : U8x16{});
    }
    return {buffer, kStrip, kDepth, kStrip, flip};
  }

  const uint8_t* data;
  size_t stride;
  size_t rows;
  size_t columns;
  uint8_t flip;
};

// Writes `depth` rows, an even number, of kStrip columns as two panels of eight columns.
MOTE_NOINLINE void widen_strip(I16x8* left, I16x8* right, Piece piece, size_t depth, const I16x8* zero_points) {
  const I16x8 zeros[4] = {zero_points[0], zero_points[1], zero_points[2], zero_points[3]};
  for (const I16x8* end = left + depth; left != end; left += 2, right += 2, piece.data += 2 * piece.stride) {
    I16x8 pairs[4];
    piece.read_pair(pairs);
    left[0] = pairs[0] - zeros[0];
    left[1] = pairs[1] - zeros[1];
    right[0] = pairs[2] - zeros[2];
    right[1] = pairs[3] - zeros[3];
  }
}

MOTE_INLINE I16x8 repeated_pair(const uint32_t* pair) {
  const auto bits = load<uint32_t>(pair);
  return bit_cast<I16x8>(U32x4{bits, bits, bits, bits});
}

// V8 does all of a basic block's loads before its arithmetic, so plain unrolling would spill. Testing for the end after
// every pair keeps the blocks short.
MOTE_NOINLINE void multiply_tile(uint32_t* sums, size_t stride, const I16x8* rows, const I16x8* b, size_t pairs) {
  constexpr size_t kPairs = kDepth / 2;
  const auto* a = reinterpret_cast<const uint32_t*>(rows);
  const uint32_t* const a_end = a + pairs / kPairs * kRows * kPairs + pairs % kPairs;
  U32x4 totals[kRows][2] = {};
  const auto add_pair = [&](size_t pair) __attribute__((always_inline)) {
#pragma GCC unroll 4
    for (size_t row = 0; row < kRows; ++row) {
      const I16x8 left = repeated_pair(a + row * kPairs);
      totals[row][0] += dot_pairs(left, b[2 * pair]);
      totals[row][1] += dot_pairs(left, b[2 * pair + 1]);
    }
    a += pair + 1 < kPairs ? 1 : 1 + (kRows - 1) * kPairs;
    // V8 spends an instruction on each different offset of a broadcast load, so every pair uses the same four.
    __asm__("" : "+r"(a));
    return a != a_end;
  };
  while (add_pair(0) && add_pair(1) && add_pair(2) && add_pair(3)) b += kDepth;
#pragma GCC unroll 4
  for (size_t row = 0; row < kRows; ++row) {
    store(sums + row * stride, totals[row][0]);
    store(sums + row * stride + kLanes, totals[row][1]);
  }
}

// Adds kDepth rows of whole strips, times `a`.
MOTE_NOINLINE void add_rows(U32x4* sums, const I16x8* a, Piece piece, size_t strips) {
  for (const U32x4* end = sums + 4 * strips; sums != end; sums += 4, piece.data += kStrip) {
    U32x4 totals[4] = {sums[0], sums[1], sums[2], sums[3]};
    Piece rows = piece;
    // Unrolled, it would spill.
#pragma GCC unroll 1
    for (size_t pair = 0; pair < kDepth / 2; ++pair, rows.data += 2 * rows.stride) {
      I16x8 pairs[4];
      rows.read_pair(pairs);
      const I16x8 left = repeated_pair(reinterpret_cast<const uint32_t*>(a) + pair);
#pragma GCC unroll 4
      for (size_t part = 0; part < 4; ++part) totals[part] += dot_pairs(left, pairs[part]);
    }
#pragma GCC unroll 4
    for (size_t part = 0; part < 4; ++part) sums[part] = totals[part];
  }
}

// Strips cross the rows of b, where every read would wait for memory. Along them, the prefetcher runs ahead.
MOTE_NOINLINE void fetch_into_cache(Piece piece, size_t rows) {
  constexpr size_t kCacheLine = 64;
  const volatile uint8_t* row = piece.data;
  for (size_t k = 0; k < min(rows, piece.rows); ++k, row += piece.stride) {
    for (size_t column = 0; column < piece.columns; column += kCacheLine) static_cast<void>(+row[column]);
  }
}

// One tile's work. `first_column` counts through all batches, as zero points do.
struct Block {
  const Plan& plan;
  const Operand& b;
  const I16x8* widened_rows;
  size_t rows;
  Piece piece;
  size_t first_column;
  uint32_t* sums;
};

void multiply_few_rows(const Block& block) {
  constexpr size_t kFetchedRows = 2 * kDepth;
  for (size_t row = 0; row < block.rows; ++row) {
    const I16x8* a = block.widened_rows + row;
    uint32_t* sums = block.sums + row * block.plan.block_columns;
    U32x4 row_total = {};
    __builtin_memset(sums, 0, block.plan.block_columns * sizeof *sums);
    for (size_t k = 0; k < block.plan.depth; k += kDepth, a += kRows) {
      const Piece rows = block.piece.from(k, 0);
      if (k % kFetchedRows == 0) fetch_into_cache(rows, kFetchedRows);
      const size_t whole = rows.rows < kDepth ? 0 : rows.columns / kStrip;
      add_rows(reinterpret_cast<U32x4*>(sums), a, rows, whole);
      for (size_t column = whole * kStrip; column < rows.columns; column += kStrip) {
        uint8_t buffer[kDepth * kStrip];
        add_rows(reinterpret_cast<U32x4*>(sums + column), a, rows.from(0, column).padded(buffer), 1);
      }
      row_total += dot_pairs(*a, I16x8{} + 1);
    }
    const uint32_t total = row_total[0] + row_total[1] + row_total[2] + row_total[3];
    for (size_t column = 0; column < block.piece.columns; ++column) {
      sums[column] -= total * block.b.zero_point(block.first_column + column);
    }
  }
}

void multiply_many_rows(const Block& block, I16x8* panels) {
  fetch_into_cache(block.piece, block.plan.depth);
  const size_t depth = block.plan.padded_depth;
  const size_t stride = block.plan.block_columns;
  for (size_t column = 0; column < block.piece.columns; column += kStrip) {
    const Piece strip = block.piece.from(0, column);
    const size_t width = min(kStrip, strip.columns);
    int16_t pairs[2 * kStrip] = {};
    for (size_t lane = 0; lane < 2 * width; ++lane)
      pairs[lane] = block.b.zero_point(block.first_column + column + lane / 2);
    const I16x8 zero_points[4] = {load<I16x8>(pairs), load<I16x8>(pairs + 8), load<I16x8>(pairs + 16),
                                  load<I16x8>(pairs + 24)};

    const size_t whole = width < kStrip ? 0 : strip.rows / kDepth * kDepth;
    widen_strip(panels, panels + depth, strip, whole, zero_points);
    for (size_t k = whole; k < depth; k += kDepth) {
      uint8_t buffer[kDepth * kStrip];
      widen_strip(panels + k, panels + depth + k, strip.from(k, 0).padded(buffer), kDepth, zero_points);
    }
    for (size_t half = 0; half < width; half += 8) {
      const I16x8* panel = panels + half / 8 * depth;
      for (size_t row = 0; row < block.rows; row += kRows) {
        multiply_tile(block.sums + row * stride + column + half, stride, block.widened_rows + row * (depth / kDepth),
                      panel, ceil_div<size_t>(block.plan.depth, 2));
      }
    }
  }
}

// `out` may be `sums`.
MOTE_NOINLINE void scale_row(float* out, const uint32_t* sums, const float* scales, const float* biases, size_t count) {
  const auto scaled = [&](size_t at) {
    return __builtin_convertvector(load<I32x4>(sums + at), F32x4) * load(scales + at);
  };
  size_t index = 0;
  for (; biases != nullptr && index + 2 * kLanes <= count; index += 2 * kLanes) {
    const F32x4 first = scaled(index) + load(biases + index);
    const F32x4 second = scaled(index + kLanes) + load(biases + index + kLanes);
    store(out + index, first);
    store(out + index + kLanes, second);
  }
  for (; biases == nullptr && index + kLanes <= count; index += kLanes) store(out + index, scaled(index));
  for (; index < count; ++index) {
    const float product = static_cast<float>(static_cast<int32_t>(sums[index])) * scales[index];
    const float result = biases != nullptr ? product + biases[index] : product;
    __builtin_memcpy(out + index, &result, sizeof result);
  }
}

// `offset` is that of the block's first result in the output.
void finish_block(const Step& step, Chain& chain, const Block& block, size_t offset) {
  const Plan& plan = block.plan;
  const size_t column = offset % plan.columns;
  const bool is_direct = step.has(kScales) && step.out().type == Type::kFloat32;
  void* results = is_direct ? static_cast<void*>(step.out().as<float>() + offset) : block.sums;
  const size_t stride = is_direct ? plan.columns : plan.block_columns;
  const size_t rows_at_once = block.piece.columns == plan.columns && stride == plan.columns ? kRows : 1;
  for (size_t first = 0; first < block.rows; first += rows_at_once) {
    const size_t rows = min(rows_at_once, block.rows - first);
    for (size_t row = first; step.has(kScales) && row < first + rows; ++row) {
      scale_row(static_cast<float*>(results) + row * stride, block.sums + row * plan.block_columns,
                step.in(kScales).as<float>() + column,
                step.has(kBiases) ? step.in(kBiases).as<float>() + column : nullptr, block.piece.columns);
    }
    if (is_direct && step.program_length == 0) continue;
    chain.finish(static_cast<float*>(results) + first * stride, offset + first * plan.columns,
                 rows * block.piece.columns);
  }
}

bool expect_operand(const Step& step, int index, size_t zero_points) {
  const Type type = step.in(index).type == Type::kInt8 ? Type::kInt8 : Type::kUInt8;
  return step.expect(index, type) &&
         (!step.has(index + 2) ||
          step.expect_count(index + 2, type, step.in(index + 2).count() == 1 ? 1 : zero_points));
}

bool prepare(Step& step) {
  const Tensor& a = step.in(0);
  const Tensor& b = step.in(1);
  if (a.rank == 0 || b.rank < 2 || (b.rank > 2 && b.rank != a.rank)) return step.malformed();
  bool agree = a.dim_from_end(0) == b.dim_from_end(1);
  for (int axis = 0; axis < b.rank - 2; ++axis) agree = agree && a.dims[axis] == b.dims[axis];
  if (!agree) return step.fail("cannot multiply % by %", a, b);

  const Plan plan(step);
  Shape shape = a;
  shape.dims[a.rank - 1] = b.dim_from_end(0);
  if (!expect_operand(step, 0, plan.batches * plan.rows) || !expect_operand(step, 1, plan.batches * plan.columns) ||
      (step.has(kScales) && !step.expect_count(kScales, Type::kFloat32, plan.columns)) ||
      (step.has(kBiases) && !step.expect_count(kBiases, Type::kFloat32, plan.columns)) ||
      !prepare_chain(step, step.has(kScales) ? Type::kFloat32 : Type::kInt32, shape)) {
    return false;
  }
  step.needs.tiles = max<size_t>(1, plan.batches * plan.row_blocks * plan.column_blocks);
  step.needs.multiply_adds = uint64_t{a.count()} * plan.columns;
  return step.reserve(plan.block_rows * plan.block_columns * sizeof(int32_t)) &&
         step.reserve(uint64_t{plan.padded_depth} * (plan.block_rows + kStrip) * sizeof(int16_t));
}

bool run(const Step& step, uint32_t begin, uint32_t end) {
  const Plan plan(step);
  const Operand a(step.in(0), step.in(2));
  const Operand b(step.in(1), step.in(3));
  Chain chain(step);
  auto* sums = reinterpret_cast<uint32_t*>(chain.scratch_end());
  auto* panels = reinterpret_cast<I16x8*>(sums + plan.block_rows * plan.block_columns);
  I16x8* widened_rows = panels + 2 * plan.padded_depth;

  for (size_t tile = begin; tile < end; ++tile) {
    const size_t column = tile % plan.column_blocks * plan.block_columns;
    const size_t row_in_batch = tile / plan.column_blocks % plan.row_blocks * plan.block_rows;
    const size_t batch = tile / plan.column_blocks / plan.row_blocks;
    const size_t first_row = batch * plan.rows + row_in_batch;
    const size_t rows = min(plan.block_rows, plan.rows - row_in_batch);
    const size_t columns = min(plan.block_columns, plan.columns - column);

    if (tile == begin || column == 0) {
      for (size_t row = 0; row < round_up(rows, kRows); ++row) {
        const size_t source = first_row + min(row, rows - 1);
        widen_row(widened_rows + row / kRows * kRows * (plan.padded_depth / kDepth) + row % kRows,
                  a.data + source * plan.depth, plan.depth, a.flip, a.zero_point(source));
      }
    }
    const Piece piece = {b.data + batch * plan.depth * plan.columns + column, plan.columns, plan.depth, columns,
                         b.flip};
    const Block block = {plan, b, widened_rows, rows, piece, batch * plan.columns + column, sums};
    if (rows <= kFewRows || plan.depth == 0) {
      multiply_few_rows(block);
    } else {
      multiply_many_rows(block, panels);
    }
    finish_block(step, chain, block, first_row * plan.columns + column);
  }
  return true;
}

}  // namespace

MOTE_KERNEL(matmul_integer, prepare, run);

}  // namespace mote
