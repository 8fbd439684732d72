// The converter's front door: ONNX in, a .mote file out.
#pragma once

#include <set>

#include "converter/error.h"
#include "converter/onnx/model.h"
#include "converter/write/pieces.h"

namespace mote::convert {

enum class WeightFormat : uint8_t { kAsGiven, kFloat16, kBFloat16, kInt8, kInt4 };

enum class AutoState : uint8_t { kOff, kRequired, kWherePossible };

// One set of inputs for calibration.
struct Sample {
  // A file name or an index, for messages.
  std::string label;
  std::map<std::string, Array> inputs;
};

struct Options {
  ExternalData external_data;
  // Fixes input shapes, by input name, with -1 for an open size; and dynamic dimensions, by their name.
  std::map<std::string, Ints> shapes;
  std::map<std::string, int64_t> dims;
  // Outputs that become inputs of the next run: these by name, and `present*` with `past*`.
  std::map<std::string, std::string> state;
  AutoState auto_state = AutoState::kOff;
  // By input name. A run takes `hop` new entries along the axis, and gives the model's result on the latest window.
  struct Stream {
    int64_t axis = 0;
    int64_t hop = 0;
  };
  std::map<std::string, Stream> streams;
  // Avoids kernels that derive large weights in RAM. The file still runs on every target.
  bool for_microcontroller = false;
  // Layers run in bands until the arena is no larger. Failing that, the first is an error and the second does its best.
  std::optional<uint64_t> max_arena;
  std::optional<uint64_t> wanted_arena;
  WeightFormat weights = WeightFormat::kAsGiven;
  // When present, the model is quantised to int8 with ranges taken from these.
  std::optional<std::vector<Sample>> calibration;
  bool int8_io = false;
  std::optional<double> max_error;
  // Nodes to leave out of quantisation, by name.
  std::set<std::string> keep_float;
  // Fills Report::layers even when the error is small. It takes a conversion for each layer.
  bool rank_layers = false;
  std::function<void(const std::string& stage, size_t done, size_t total)> on_progress;
  // Inputs that become constants.
  std::map<std::string, Array> values;
  // When any are given, the only outputs. They may be inner tensors.
  std::vector<std::string> outputs;
  // Outputs of which only the last index is computed, and the axis of that.
  std::map<std::string, int64_t> last;
  // Leaves node names out of the file, and so out of messages.
  bool strip_names = false;
  // From pass_names(), or "all": for finding a faulty pass.
  std::set<std::string> disabled_passes;
  // Is shown the graph, as text, after each pass.
  std::function<void(const std::string& pass, const std::string& graph)> on_pass;
};

// What making a model smaller cost.
struct Report {
  struct Figure {
    std::string name;
    // Root-mean-square error over the samples, relative to the root-mean-square of the float model's values.
    double error = 0;
  };
  struct Kept {
    std::string name;
    std::string reason;
  };

  std::vector<Figure> outputs;
  // Worst first; empty unless they were ranked.
  std::vector<Figure> layers;
  // Tensors and nodes left in higher precision.
  std::vector<Kept> kept;
  // Where a stream saves less than it might.
  std::vector<std::string> notes;
};

struct Conversion {
  Bytes file;
  Report report;
};

// These throw Error. The same model and options always give the same bytes.
Conversion convert(std::span<const uint8_t> onnx, const Options& options);
// Move the model in, and each weight is freed as soon as it has been rearranged.
Conversion convert(OnnxModel model, const Options& options);
// For a caller that needs the file elsewhere, and has no memory for another copy of it here.
Pieces convert_to_pieces(OnnxModel model, const Options& options, Report& report);

std::vector<std::string> pass_names();

}  // namespace mote::convert
