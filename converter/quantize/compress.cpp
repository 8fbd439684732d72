#include "converter/quantize/compress.h"

#include <algorithm>
#include <numeric>

#include "converter/import/import.h"
#include "converter/passes/passes.h"
#include "converter/quantize/samples.h"
#include "converter/write/write.h"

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

// A fresh conversion, up to where it can be compressed.
struct Trial : Graph {
  Trial(const OnnxModel& model, const Options& options) : Graph(options) {
    import_model(model, *this);
    simplify_graph(*this);
  }

  Bytes finish(const Compression* compression = nullptr) {
    if (compression != nullptr) compress(*this, *compression);
    choose_kernels(*this);
    return write_model(*this);
  }
};

// Measures each layer with it alone made small, and returns their numbers, worst first.
std::vector<size_t> rank_layers(const OnnxModel& model, const Options& options, const Yardstick& yardstick,
                                Compression& compression) {
  std::vector<Report::Figure> layers;
  Trial survey(model, options);
  for (const Layer& layer : find_layers(survey)) layers.push_back({layer.name});
  std::vector<size_t> ranking(layers.size());
  std::iota(ranking.begin(), ranking.end(), 0);

  const double affordable = kRankingWork / (yardstick.multiply_adds() + 1) / static_cast<double>(layers.size() + 1);
  const size_t most = std::min(kMostRankingSamples, options.calibration->size());
  const auto samples = static_cast<size_t>(std::clamp(affordable, 1.0, static_cast<double>(most)));
  for (const size_t layer : ranking) {
    compression.float_layers = {ranking.begin(), ranking.end()};
    compression.float_layers.erase(layer);
    layers[layer].error = worst_of(yardstick.errors(Trial(model, options).finish(&compression), samples));
    show_progress(options, "ranking layers", layer + 1, layers.size());
  }
  std::ranges::stable_sort(ranking, std::greater(), [&](size_t layer) { return layers[layer].error; });
  for (const size_t layer : ranking) compression.report.layers.push_back(layers[layer]);
  return ranking;
}

}  // namespace

Compression choose_compression(const OnnxModel& model, const Options& given) {
  check_options(given);
  Compression compression;
  if (!given.calibration) return compression;
  Options options = given;
  options.on_pass = nullptr;
  const Yardstick yardstick(Trial(model, options).finish(), *options.calibration, options);
  if (options.weights == WeightFormat::kAsGiven) {
    Trial probed(model, options);
    compression.calibration.emplace().add_probes(probed);
    compression.calibration->observe(probed.finish(), options);
  }
  const std::vector<size_t> ranking = rank_layers(model, options, yardstick, compression);
  compression.int8_io = options.int8_io;

  // One more layer at a time, since the error need not fall with each; in longer strides when it is many.
  std::vector<Report::Figure>& errors = compression.report.outputs;
  double nearest = 0;
  for (size_t count = 0;; count = std::min(count + 1 + count / 4, ranking.size() - 1)) {
    compression.float_layers = {ranking.begin(), ranking.begin() + static_cast<ptrdiff_t>(count)};
    errors = yardstick.errors(Trial(model, options).finish(&compression), options.calibration->size(),
                              "measuring the error");
    if (!options.max_error) return compression;
    if (errors.empty()) {
      throw Error(ErrorCode::kInvalidOption, "an error bound needs a float output to measure, and the model has none");
    }
    if (worst_of(errors) <= *options.max_error) return compression;
    nearest = count == 0 ? worst_of(errors) : std::min(nearest, worst_of(errors));
    if (count + 1 >= ranking.size()) break;
  }
  throw Error(ErrorCode::kLimitExceeded, text_of("the relative error cannot be brought down to ", *options.max_error,
                                                 " while any layer is made smaller: the nearest was ", nearest));
}

Report compress(Graph& graph, const Compression& compression) {
  Report report = compression.report;
  const std::optional<Calibration>& calibration = compression.calibration;
  if (graph.options.weights == WeightFormat::kAsGiven && !calibration) return report;
  list_other_constants(graph, report.kept);
  std::vector<Layer> chosen;
  for (size_t number = 0; const Layer& layer : find_layers(graph)) {
    if (compression.float_layers.contains(number++)) {
      report.kept.push_back({layer.name, "float, to keep the error within its bound"});
    } else {
      chosen.push_back(layer);
    }
  }
  // Layers with no integer kernel can still have small weights.
  if (calibration) chosen = calibration->quantize(graph, chosen, compression.int8_io);
  shrink_weights(graph, chosen, calibration ? WeightFormat::kInt8 : graph.options.weights, report.kept);
  return report;
}

}  // namespace mote::convert
