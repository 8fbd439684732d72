// One direction of an LSTM, or of a GRU that resets after its linear part, with the default activations.
#include "runtime/kernels/linear/operands.h"

namespace mote {
namespace {

constexpr size_t kTileSequences = 8;

// Up to four units of one sequence.
struct Units {
  F32x4 read(const float* row) const { return lanes >= kLanes ? load(row + first) : load_first(row + first, lanes); }
  void write(float* row, F32x4 value) const {
    lanes >= kLanes ? store(row + first, value) : store_first(row + first, value, lanes);
  }

  size_t first;
  size_t lanes;
};

// Out of line, because each is used several times and neither is where the time goes.
MOTE_NOINLINE F32x4 gate(F32x4 x) { return sigmoid(x); }
MOTE_NOINLINE F32x4 squash(F32x4 x) { return tanh(x); }

struct Lstm {
  static constexpr size_t kGates = 4;
  static constexpr int kStates = 2;

  static void update(Units units, size_t size, const float* input, const float* recurrent, float* const* states) {
    F32x4 sums[kGates];
    for (size_t i = 0; i < kGates; ++i) sums[i] = units.read(input + i * size) + units.read(recurrent + i * size);
    const F32x4 cell = gate(sums[2]) * units.read(states[1]) + gate(sums[0]) * squash(sums[3]);
    units.write(states[1], cell);
    units.write(states[0], gate(sums[1]) * squash(cell));
  }
};

struct Gru {
  static constexpr size_t kGates = 3;
  static constexpr int kStates = 1;

  static void update(Units units, size_t size, const float* input, const float* recurrent, float* const* states) {
    const F32x4 keep = gate(units.read(input) + units.read(recurrent));
    const F32x4 reset = gate(units.read(input + size) + units.read(recurrent + size));
    const F32x4 fresh = squash(units.read(input + 2 * size) + reset * units.read(recurrent + 2 * size));
    units.write(states[0], (1.0f - keep) * fresh + keep * units.read(states[0]));
  }
};

size_t tile_sequences(const Step& step) { return min<size_t>(kTileSequences, step.in(kRecurrent.gates).dims[1]); }

template <class Cell>
bool prepare(Step& step) {
  const auto* params = checked_params(step, kRecurrent);
  if (params == nullptr || !step.expect(kRecurrent.gates, Type::kFloat32, 3)) return false;
  const Tensor& gates = step.in(kRecurrent.gates);
  const int32_t batch = gates.dims[1];
  const int32_t size = gates.dims[2] / Cell::kGates;
  if (params->layout() != fb::WeightLayout::Panels8 || gates.dims[2] % Cell::kGates != 0 ||
      step.in(kRecurrent.weights).dims[2] != gates.dims[2] || step.output_count != 1 + Cell::kStates) {
    return step.malformed();
  }
  if (!step.set_output(0, Type::kFloat32, Shape().push(gates.dims[0]).push(batch).push(size))) return false;
  for (int state = 0; state < Cell::kStates; ++state) {
    if (!step.set_output(1 + state, Type::kFloat32, Shape().push(batch).push(size))) return false;
    const int first = kRecurrent.hidden + state;
    if (step.has(first) && !step.expect_count(first, Type::kFloat32, step.out(1).count())) return false;
  }
  if (step.has(kRecurrent.lengths) && !step.expect_count(kRecurrent.lengths, Type::kInt32, batch)) return false;
  step.needs.tiles = static_cast<uint32_t>(max<size_t>(1, ceil_div<size_t>(batch, kTileSequences)));
  step.needs.multiply_adds = uint64_t{gates.count()} * size;
  return prepare_weights(step, 1, size) && step.reserve(row_table_bytes(kTileSequences)) &&
         step.reserve(uint64_t{tile_sequences(step)} * gates.dims[2] * sizeof(float));
}

template <class Cell>
bool run(const Step& step, uint32_t begin, uint32_t end) {
  const size_t times = step.in(kRecurrent.gates).dims[0];
  const size_t batch = step.in(kRecurrent.gates).dims[1];
  const size_t width = step.in(kRecurrent.gates).dims[2];
  const size_t size = width / Cell::kGates;
  const bool reverse = params_of(step, kRecurrent).reverse();
  uint8_t* scratch = step.scratch;
  const Weights weights = weights_of(step, size, scratch);
  Product product{.rows = take_row_table(scratch, kTileSequences), .segment_length = size, .out_stride = width};
  auto* recurrent = take<float>(scratch, 0);
  for (size_t first = begin * kTileSequences; first < end * kTileSequences; first += kTileSequences) {
    const size_t count = min(kTileSequences, batch - first);
    for (int state = 0; state < Cell::kStates; ++state) {
      float* to = step.out(1 + state).as<float>();
      const float* from =
          step.has(kRecurrent.hidden + state) ? step.in(kRecurrent.hidden + state).as<float>() : nullptr;
      for (size_t i = first * size; i < (first + count) * size; ++i) to[i] = from != nullptr ? from[i] : 0;
    }
    product.set_rows(step.out(1).as<float>() + first * size, size, count);
    for (size_t turn = 0; turn < times; ++turn) {
      const size_t time = reverse ? times - 1 - turn : turn;
      multiply(product, weights, 0, width, recurrent);
      for (size_t sequence = first; sequence < first + count; ++sequence) {
        const size_t row = time * batch + sequence;
        float* y = step.out().as<float>() + row * size;
        if (step.has(kRecurrent.lengths) &&
            static_cast<int32_t>(time) >= step.in(kRecurrent.lengths).as<int32_t>()[sequence]) {
          __builtin_memset(y, 0, size * sizeof(float));
          continue;
        }
        float* states[Cell::kStates];
        for (int state = 0; state < Cell::kStates; ++state) {
          states[state] = step.out(1 + state).as<float>() + sequence * size;
        }
        for (size_t unit = 0; unit < size; unit += kLanes) {
          Cell::update({unit, size - unit}, size, step.in(kRecurrent.gates).as<float>() + row * width,
                       recurrent + (sequence - first) * width, states);
        }
        __builtin_memcpy(y, states[0], size * sizeof(float));
      }
    }
  }
  return true;
}

}  // namespace

MOTE_KERNEL(lstm_f32, prepare<Lstm>, run<Lstm>);
MOTE_KERNEL(gru_f32, prepare<Gru>, run<Gru>);

}  // namespace mote
