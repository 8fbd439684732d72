#include "converter/quantize/compress.h"

#include <algorithm>

#include "converter/import/import.h"
#include "converter/passes/passes.h"
#include "converter/passes/state.h"
#include "converter/quantize/samples.h"
#include "converter/write/write.h"

namespace mote::convert {
namespace {

// Layers are ranked by converting the model with each alone made small. That takes many runs, so large models get
// fewer samples: about this many multiply-adds in all.
constexpr double kRankingWork = 2e10;
constexpr size_t kMostRankingSamples = 32;
// With no bound given, a larger error has its cause looked for.
constexpr double kTolerableError = 0.03;

void check_options(const Options& options) {
  const auto refuse = [](const char* message) { throw Error(ErrorCode::kInvalidOption, message); };
  if (options.int8_io && !options.calibration) refuse("int8 inputs and outputs need calibration samples");
  if (options.int8_io && options.weights != WeightFormat::kAsGiven) {
    refuse("int8 inputs and outputs need int8 arithmetic, and with a weight format the arithmetic stays float");
  }
  if (options.max_error && !options.calibration)
    refuse("an error bound needs calibration samples to measure the error on");
  if (options.max_error && !(*options.max_error > 0)) refuse("the error bound must be a positive number");
  if (!options.keep_float.empty() && !options.calibration && options.weights == WeightFormat::kAsGiven) {
    refuse("nodes can be kept in float only with calibration samples or a weight format");
  }
  if (options.calibration) check_samples(*options.calibration);
}

// A fresh conversion, up to where it can be compressed.
struct Trial : Graph {
  Trial(const OnnxModel& model, const Options& options) : Graph(options) {
    import_model(model, *this);
    keep_state(*this);
    simplify_graph(*this);
  }

  Bytes finish(const Compression* compression = nullptr) {
    if (compression != nullptr) compress(*this, *compression);
    // Each sample brings its own state.
    state.clear();
    choose_kernels(*this);
    return write_model(*this);
  }
};

FloatNodes float_nodes_of(Graph& graph, bool is_full_int8) {
  FloatNodes nodes = nodes_asked_for(graph);
  if (is_full_int8) add_nodes_before_logarithms(graph, nodes);
  return nodes;
}

// Finds by trials which layers must stay in float.
class Search {
 public:
  Search(const OnnxModel& model, const Options& options)
      : model_(model), options_(options), yardstick_(Trial(model, options).finish(), *options.calibration, options) {
    Trial survey(model, options);
    const bool is_full_int8 = options.weights == WeightFormat::kAsGiven;
    const FloatNodes float_nodes = float_nodes_of(survey, is_full_int8);
    for (size_t number = 0; const Layer& layer : find_layers(survey)) {
      if (!float_nodes.contains(layer.node)) ranking_.push_back({number, {layer.name}});
      ++number;
    }
    if (!is_full_int8) return;
    base_.calibration.emplace().add_probes(survey, float_nodes);
    base_.calibration->observe(survey.finish(), options);
  }

  Compression run() {
    Compression best = keeping_worst(0);
    if (options_.max_error && best.report.outputs.empty()) {
      throw Error(ErrorCode::kInvalidOption, "an error bound needs a float output to measure, and the model has none");
    }
    const bool is_too_large = error_of(best) > options_.max_error.value_or(kTolerableError);
    if (is_too_large || options_.rank_layers) rank_layers();
    if (is_too_large && options_.max_error) best = within_bound(error_of(best));
    if (is_too_large && !options_.max_error && best.calibration) best = without_culprits(best);
    for (const Ranked& layer : ranking_) {
      if (is_too_large || options_.rank_layers) best.report.layers.push_back(layer.figure);
    }
    return best;
  }

 private:
  struct Ranked {
    size_t number;
    // The error when it alone is made small.
    Report::Figure figure;
  };

  static double error_of(const Compression& compression) { return worst_of(compression.report.outputs); }

  Compression keeping_worst(size_t count) const {
    Compression compression = base_;
    compression.int8_io = options_.int8_io;
    for (const Ranked& layer : std::span(ranking_).first(count)) compression.float_layers.insert(layer.number);
    compression.report.outputs = yardstick_.errors(Trial(model_, options_).finish(&compression),
                                                   options_.calibration->size(), "measuring the error");
    return compression;
  }

  void rank_layers() {
    const double affordable =
        kRankingWork / (yardstick_.multiply_adds() + 1) / static_cast<double>(ranking_.size() + 1);
    const size_t most = std::min(kMostRankingSamples, options_.calibration->size());
    const auto samples = static_cast<size_t>(std::clamp(affordable, 1.0, static_cast<double>(most)));
    Compression alone = base_;
    for (const Ranked& layer : ranking_) alone.float_layers.insert(layer.number);
    for (size_t done = 0; Ranked& layer : ranking_) {
      alone.float_layers.erase(layer.number);
      layer.figure.error = worst_of(yardstick_.errors(Trial(model_, options_).finish(&alone), samples));
      alone.float_layers.insert(layer.number);
      show_progress(options_, "ranking layers", ++done, ranking_.size());
    }
    std::ranges::stable_sort(ranking_, std::greater(), [](const Ranked& layer) { return layer.figure.error; });
  }

  // One more layer at a time, since the error need not fall with each; in longer strides when it is many.
  static size_t next_count(size_t count, size_t most) { return std::min(count + 1 + count / 4, most); }

  Compression within_bound(double nearest) const {
    for (size_t count = 0; count + 1 < ranking_.size();) {
      count = next_count(count, ranking_.size() - 1);
      Compression compression = keeping_worst(count);
      if (error_of(compression) <= *options_.max_error) return compression;
      nearest = std::min(nearest, error_of(compression));
    }
    throw Error(ErrorCode::kLimitExceeded, text_of("the relative error cannot be brought down to ", *options_.max_error,
                                                   " while any layer is made smaller: the nearest was ", nearest));
  }

  // Float layers cost four times the memory, so unasked they are only those that stand out, half of all at most, and
  // only where they make the error tolerable or halve it.
  Compression without_culprits(Compression best) const {
    const auto culprits =
        std::ranges::count_if(ranking_, [](const Ranked& layer) { return layer.figure.error > kTolerableError / 3; });
    const size_t most = std::min<size_t>(culprits, ranking_.size() / 2);
    for (size_t count = 0; count < most && error_of(best) > kTolerableError;) {
      count = next_count(count, most);
      Compression compression = keeping_worst(count);
      if (error_of(compression) <= kTolerableError || error_of(compression) < error_of(best) / 2)
        best = std::move(compression);
    }
    return best;
  }

  const OnnxModel& model_;
  const Options& options_;
  const Yardstick yardstick_;
  // With every layer made small, and float inputs and outputs.
  Compression base_;
  // The layers that may be made small; once ranked, worst first.
  std::vector<Ranked> ranking_;
};

}  // namespace

Compression choose_compression(const OnnxModel& model, const Options& options) {
  check_options(options);
  if (!options.calibration) return {};
  Options for_trials = options;
  for_trials.on_pass = nullptr;
  return Search(model, for_trials).run();
}

Report compress(Graph& graph, const Compression& compression) {
  Report report = compression.report;
  const std::optional<Calibration>& calibration = compression.calibration;
  if (graph.options.weights == WeightFormat::kAsGiven && !calibration) return report;
  list_other_constants(graph, report.kept);
  const FloatNodes float_nodes = float_nodes_of(graph, calibration.has_value());
  std::vector<Layer> chosen;
  for (size_t number = 0; const Layer& layer : find_layers(graph)) {
    if (compression.float_layers.contains(number++)) {
      report.kept.push_back({layer.name, graph.options.max_error ? "float, to keep the error within its bound"
                                                                 : "float, since int8 causes a large error here"});
    } else if (const auto found = float_nodes.find(layer.node); found != float_nodes.end()) {
      report.kept.push_back({layer.name, found->second});
    } else {
      chosen.push_back(layer);
    }
  }
  // Layers with no integer kernel can still have small weights.
  if (calibration) chosen = calibration->quantize(graph, chosen, float_nodes, compression.int8_io);
  shrink_weights(graph, chosen, calibration ? WeightFormat::kInt8 : graph.options.weights, report.kept);
  return report;
}

}  // namespace mote::convert
