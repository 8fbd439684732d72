#include "converter/quantize/compress.h"

#include <algorithm>
#include <numeric>

#include "converter/quantize/calibration.h"
#include "converter/quantize/samples.h"

namespace mote::convert {
namespace {

// Layers are ranked by converting the model with each alone made small. That takes many runs, so large models get
// fewer samples: about this many multiply-adds in all.
constexpr double kRankingWork = 2e10;
constexpr size_t kMostRankingSamples = 32;

void check_options(const Options& options) {
  const auto refuse = [](const char* message) { throw Error(ErrorCode::kInvalidOption, message); };
  if (options.int8_io && !options.calibration) refuse("int8 inputs and outputs need calibration samples");
  if (options.int8_io && options.weights != WeightFormat::kAsGiven) {
    refuse("int8 inputs and outputs need int8 arithmetic, and with a weight format the arithmetic stays float");
  }
  if (options.max_error && !options.calibration)
    refuse("an error bound needs calibration samples to measure the error on");
  if (options.max_error && !(*options.max_error > 0)) refuse("the error bound must be a positive number");
  if (options.calibration) check_samples(*options.calibration);
}

class Compressor {
 public:
  // Says whether the layer with this number is made small.
  using Choice = std::function<bool(size_t)>;

  Compressor(const Stages& stages, const Options& options) : stages_(stages), options_(options) {}

  Conversion without_samples() const {
    return build([](size_t /*layer*/) { return true; }, false);
  }

  Conversion with_samples() {
    const Yardstick yardstick(survey(), *options_.calibration, options_);
    if (is_full_int8()) calibration_.observe(probed(), options_);
    rank_layers(yardstick);

    const auto keeping_worst = [&](size_t count) {
      const std::set<size_t> kept(ranking_.begin(), ranking_.begin() + static_cast<ptrdiff_t>(count));
      Conversion conversion = build([&](size_t layer) { return !kept.contains(layer); }, options_.int8_io);
      conversion.report.outputs =
          yardstick.errors(conversion.file, options_.calibration->size(), "measuring the error");
      for (const size_t layer : ranking_) conversion.report.layers.push_back(layers_[layer]);
      return conversion;
    };
    // One more layer at a time, since the error need not fall with each; in longer strides when it is many.
    double nearest = 0;
    for (size_t count = 0;; count = std::min(count + 1 + count / 4, ranking_.size() - 1)) {
      Conversion conversion = keeping_worst(count);
      if (!options_.max_error) return conversion;
      if (conversion.report.outputs.empty()) {
        throw Error(ErrorCode::kInvalidOption,
                    "an error bound needs a float output to measure, and the model has none");
      }
      const double error = worst_of(conversion.report.outputs);
      if (error <= *options_.max_error) return conversion;
      nearest = count == 0 ? error : std::min(nearest, error);
      if (count + 1 >= ranking_.size()) break;
    }
    throw Error(ErrorCode::kLimitExceeded, text_of("the relative error cannot be brought down to ", *options_.max_error,
                                                   " while any layer is made smaller: the nearest was ", nearest));
  }

 private:
  bool is_full_int8() const { return options_.calibration && options_.weights == WeightFormat::kAsGiven; }

  // Lists the layers, and returns the float model.
  Bytes survey() {
    Graph graph(options_);
    stages_.read_and_simplify(graph);
    for (const Layer& layer : find_layers(graph)) layers_.push_back({layer.name});
    return stages_.pack_and_write(graph);
  }

  Bytes probed() {
    Graph graph(options_);
    stages_.read_and_simplify(graph);
    calibration_.add_probes(graph);
    return stages_.pack_and_write(graph);
  }

  void rank_layers(const Yardstick& yardstick) {
    const double affordable = kRankingWork / (yardstick.multiply_adds() + 1) / static_cast<double>(layers_.size() + 1);
    const size_t most = std::min(kMostRankingSamples, options_.calibration->size());
    const auto samples = static_cast<size_t>(std::clamp(affordable, 1.0, static_cast<double>(most)));
    for (size_t layer = 0; layer < layers_.size(); ++layer) {
      Conversion alone = build([&](size_t other) { return other == layer; }, false);
      layers_[layer].error = worst_of(yardstick.errors(std::move(alone.file), samples));
      show_progress(options_, "ranking layers", layer + 1, layers_.size());
    }
    ranking_.resize(layers_.size());
    std::iota(ranking_.begin(), ranking_.end(), 0);
    std::ranges::stable_sort(ranking_, std::greater(), [&](size_t layer) { return layers_[layer].error; });
  }

  Conversion build(const Choice& is_small, bool int8_io) const {
    Graph graph(options_);
    stages_.read_and_simplify(graph);
    Conversion conversion;
    std::vector<Report::Kept>& kept = conversion.report.kept;
    if (options_.weights != WeightFormat::kAsGiven || options_.calibration) {
      list_other_constants(graph, kept);
      std::vector<Layer> chosen;
      size_t number = 0;
      for (const Layer& layer : find_layers(graph)) {
        if (is_small(number++)) {
          chosen.push_back(layer);
        } else {
          kept.push_back({layer.name, "float, to keep the error within its bound"});
        }
      }
      // Layers with no integer kernel can still have small weights.
      if (is_full_int8()) chosen = calibration_.quantize(graph, chosen, int8_io);
      shrink_weights(graph, chosen, is_full_int8() ? WeightFormat::kInt8 : options_.weights, kept);
    }
    conversion.file = stages_.pack_and_write(graph);
    if (is_full_int8()) list_float_nodes(graph, kept);
    return conversion;
  }

  const Stages& stages_;
  const Options& options_;
  Calibration calibration_;
  // Each layer's name, and the error when it alone is small.
  std::vector<Report::Figure> layers_;
  // Layer numbers, worst first.
  std::vector<size_t> ranking_;
};

}  // namespace

Conversion compress(const Stages& stages, const Options& options) {
  check_options(options);
  Compressor compressor(stages, options);
  return options.calibration ? compressor.with_samples() : compressor.without_samples();
}

}  // namespace mote::convert
