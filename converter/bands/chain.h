// Runs consecutive layers in bands of rows.
//
// The chain's results are asked for a band at a time, and each layer asks the ones before it for the rows that it
// lacks. Between layers only a window of rows is held, which slides down the tensor, so no row is computed twice. An
// input that nothing else needs is narrowed to the rows still to be read, and a result grows, so the planner can lay
// one over the other.
#pragma once

#include <deque>
#include <functional>

#include "converter/bands/layer.h"

namespace mote::convert {

// What the rest of the model asks of a chain's inputs and results.
struct Surroundings {
  std::function<bool(Value)> is_needed_later;
  // What a value takes of the memory that is being saved.
  std::function<uint64_t(Value)> weigh;
  std::function<uint64_t(const RowLayer&, int64_t rows)> scratch;
  // Whether to count on the planner to fill the rows of an input that are used up. It cannot always.
  bool reuses_inputs = false;
};

struct Estimate {
  // With the inputs that are used up, and the results.
  uint64_t peak = 0;
  // Roughly, the cycles that bands add.
  uint64_t cost = 0;
  uint64_t steps = 0;
};

class BandedChain {
 public:
  // Empty when the layers disagree about where a tensor's rows are.
  static std::optional<BandedChain> of(std::span<const std::optional<RowLayer>> layers, Surroundings surroundings);

  // With each layer in about so many bands. Given `nodes`, adds to them those that do it, in order.
  Estimate run(int64_t bands, std::deque<Node>* nodes = nullptr);

 private:
  struct Reader {
    size_t stage;
    size_t input;
  };

  // A tensor that is read or written in bands.
  struct Stream {
    Value value;
    int axis;
    uint64_t row_bytes;
    bool is_contiguous;
    bool is_needed_later;
    std::optional<size_t> producer;
    std::vector<Reader> readers;

    // The rows at hand for the readers, and for a result that is needed later, all so far.
    Span held;
    Value window;
    Value whole;
  };

  struct Stage {
    const RowLayer* layer;
    std::vector<std::optional<size_t>> inputs;
    size_t output;
    uint64_t weight_bytes = 0;

    int64_t done = 0;
    int64_t height = 0;
    uint64_t scratch = 0;
  };

  std::optional<size_t> stream_for(Value value, int axis);
  // Computes a stage's rows up to `end`.
  void advance(Stage& stage, int64_t end);
  void compute(Stage& stage, Span band);
  int64_t first_needed(const Stream& stream) const;
  void keep(Stream& stream, Span band, Value fresh);
  void release(Stream& stream);
  void note_use(uint64_t passing);
  // What the rows at hand add to the memory in use.
  uint64_t weight(const Stream& stream) const;
  Value take(const Stream& stream, Span rows);
  Value append(const Stream& stream, Value x, int64_t dropped, Value fresh);

  Surroundings surroundings_;
  std::vector<Stream> streams_;
  std::vector<Stage> stages_;
  // Of inputs that every band reads whole, and that nothing needs later.
  uint64_t whole_input_bytes_ = 0;

  uint64_t in_use_ = 0;
  // Of the inputs.
  uint64_t freed_ = 0;
  Estimate estimate_;
  std::deque<Node>* nodes_ = nullptr;
  OriginId origin_ = 0;
};

}  // namespace mote::convert
