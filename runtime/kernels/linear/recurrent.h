// One direction of an LSTM, or of a GRU that resets after its linear part, with the default activations. A `Precision`
// has the functions `gate` and `squash`, and `prepare_weights` and `weights_of` for its form of the weights.
#pragma once

#include "runtime/kernels/linear/operands.h"

namespace mote::recurrent {

inline constexpr size_t kTileSequences = 8;

// out[i] = f(in[i]).
template <F32x4 kFunction(F32x4)>
MOTE_NOINLINE void activate(const float* in, float* out, size_t count) {
  for (; count >= kLanes; count -= kLanes, in += kLanes, out += kLanes) store(out, kFunction(load(in)));
  if (count == 0) return;
  float rest[kLanes];
  store(rest, load_first(in, count));
  activate<kFunction>(rest, rest, kLanes);
  store_first(out, load(rest), count);
}

// Computes a formula for each unit. `function` reads its operands through the function that it is given.
template <class Function>
MOTE_INLINE void for_units(float* out, size_t count, Function function) {
  size_t i = 0;
  if constexpr (!kHasVectorUnit) {
    // Halves the cost of the loop itself.
    for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
      const F32x4 first = function([i](const float* row) { return load(row + i); });
      store(out + i + kLanes, function([i](const float* row) { return load(row + i + kLanes); }));
      store(out + i, first);
    }
  }
  for (; i + kLanes <= count; i += kLanes) store(out + i, function([i](const float* row) { return load(row + i); }));
  for (; i < count; ++i) out[i] = function([i](const float* row) { return row[i]; });
}

// Each `update` takes one sequence's two shares of the gates, and overwrites the recurrent one.
struct Lstm {
  static constexpr size_t kGates = 4;
  static constexpr int kStates = 2;

  template <class Precision>
  static void update(size_t size, const float* input, float* gates, float* const* states) {
    float *admit = gates, *show = gates + size, *keep = gates + 2 * size, *fresh = gates + 3 * size;
    float *hidden = states[0], *cell = states[1];
    for_units(gates, kGates * size, [=](auto at) { return at(input) + at(gates); });
    activate<Precision::gate>(gates, gates, 3 * size);
    activate<Precision::squash>(fresh, fresh, size);
    for_units(cell, size, [=](auto at) { return at(keep) * at(cell) + at(admit) * at(fresh); });
    activate<Precision::squash>(cell, fresh, size);
    for_units(hidden, size, [=](auto at) { return at(show) * at(fresh); });
  }
};

struct Gru {
  static constexpr size_t kGates = 3;
  static constexpr int kStates = 1;

  template <class Precision>
  static void update(size_t size, const float* input, float* gates, float* const* states) {
    float *keep = gates, *reset = gates + size, *fresh = gates + 2 * size, *hidden = states[0];
    for_units(gates, 2 * size, [=](auto at) { return at(input) + at(gates); });
    activate<Precision::gate>(gates, gates, 2 * size);
    for_units(fresh, size, [=](auto at) { return at(input + 2 * size) + at(reset) * at(fresh); });
    activate<Precision::squash>(fresh, fresh, size);
    for_units(hidden, size, [=](auto at) { return (1.0f - at(keep)) * at(fresh) + at(keep) * at(hidden); });
  }
};

inline size_t tile_sequences(const Step& step) {
  return min<size_t>(kTileSequences, step.in(kRecurrent.gates).dims[1]);
}

template <class Cell, class Precision>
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
  return Precision::prepare_weights(step, size) && step.reserve(row_table_bytes(kTileSequences)) &&
         step.reserve(uint64_t{tile_sequences(step)} * gates.dims[2] * sizeof(float));
}

template <class Cell, class Precision>
bool run(const Step& step, uint32_t begin, uint32_t end) {
  const size_t times = step.in(kRecurrent.gates).dims[0];
  const size_t batch = step.in(kRecurrent.gates).dims[1];
  const size_t width = step.in(kRecurrent.gates).dims[2];
  const size_t size = width / Cell::kGates;
  const bool reverse = params_of(step, kRecurrent).reverse();
  uint8_t* scratch = step.scratch;
  const Weights weights = Precision::weights_of(step, size, scratch);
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
        Cell::template update<Precision>(size, step.in(kRecurrent.gates).as<float>() + row * width,
                                         recurrent + (sequence - first) * width, states);
        __builtin_memcpy(y, states[0], size * sizeof(float));
      }
    }
  }
  return true;
}

}  // namespace mote::recurrent
