// mote bench: how long a run takes, and which steps take it.
#include <algorithm>

#include "cli/board.h"
#include "cli/json.h"
#include "cli/measure.h"
#include "cli/model.h"
#include "cli/peak.h"
#include "cli/text.h"

namespace mote::cli {
namespace {

constexpr double kWarmUpSeconds = 0.3;
constexpr double kMeasuringSeconds = 1;
constexpr int64_t kLeastRuns = 3;
constexpr int64_t kMostRuns = 1'000'000;

struct Timing {
  // Of whole runs, sorted.
  std::vector<double> seconds;
  // Each step's fastest time over the runs.
  std::vector<StepCost> steps;
  double peak_rate = 0;

  double median() const { return seconds[seconds.size() / 2]; }
  StepCost sum_of_steps() const {
    StepCost sum;
    for (const StepCost& step : steps) sum = {sum.seconds + step.seconds, sum.multiply_adds + step.multiply_adds};
    return sum;
  }
  double share_of_peak(const StepCost& cost) const {
    return cost.seconds > 0 ? static_cast<double>(cost.multiply_adds) / cost.seconds / peak_rate : 0;
  }
};

double time_run(convert::Session& session) {
  const double start = now_in_seconds();
  session.advance();
  return now_in_seconds() - start;
}

Timing measure(convert::Session& session, std::optional<int64_t> runs, bool deterministic) {
  // The first run plans, and WebAssembly takes a while to reach its optimised code.
  double fastest = time_run(session);
  for (const double start = now_in_seconds(); now_in_seconds() - start < kWarmUpSeconds;) {
    fastest = std::min(fastest, time_run(session));
  }
  if (!runs)
    runs = std::clamp(static_cast<int64_t>(kMeasuringSeconds / 2 / std::max(fastest, 1e-5)), kLeastRuns, kMostRuns);

  Timing timing{.steps = time_steps(session), .peak_rate = measure_peak_rate(deterministic)};
  for (int64_t run = 0; run < *runs; ++run) {
    timing.seconds.push_back(time_run(session));
    const std::vector<StepCost> costs = time_steps(session);
    for (size_t i = 0; i < costs.size(); ++i)
      timing.steps[i].seconds = std::min(timing.steps[i].seconds, costs[i].seconds);
  }
  std::sort(timing.seconds.begin(), timing.seconds.end());
  timing.peak_rate = std::max(timing.peak_rate, measure_peak_rate(deterministic));
  return timing;
}

Json to_json(const Timing& timing, const std::vector<StepFacts>& steps, const convert::Session& session) {
  Json json = {{"runs", timing.seconds.size()},
               {"median_ms", 1e3 * timing.median()},
               {"fastest_ms", 1e3 * timing.seconds[0]},
               {"multiply_adds", timing.sum_of_steps().multiply_adds},
               {"peak_multiply_adds_per_second", timing.peak_rate},
               {"model_bytes", session.file().size()},
               {"arena_bytes", mote_memory_used(session.model())},
               {"steps", Json::array()}};
  for (size_t i = 0; i < steps.size(); ++i) {
    json["steps"].push_back({{"kernel", steps[i].kernel},
                             {"node", steps[i].node},
                             {"op", steps[i].op},
                             {"ms", 1e3 * timing.steps[i].seconds},
                             {"multiply_adds", timing.steps[i].multiply_adds}});
  }
  return json;
}

void print_timing(const Timing& timing, const std::vector<StepFacts>& steps) {
  const StepCost sum = timing.sum_of_steps();
  std::vector<std::vector<std::string>> rows = {
      {"", "node", "kernel", "output", "ms", "share", "M multiply-adds", "of peak"}};
  for (size_t i = 0; i < steps.size(); ++i) {
    const StepCost& cost = timing.steps[i];
    if (!steps[i].output_shape && cost.seconds == 0) continue;
    rows.push_back({text_of(i), step_label(steps[i]), shortened(steps[i].kernel),
                    steps[i].output_shape ? text_of(*steps[i].output_shape) : "", fixed(1e3 * cost.seconds, 3),
                    percent(cost.seconds, sum.seconds)});
    if (cost.multiply_adds == 0) continue;
    rows.back().push_back(fixed(static_cast<double>(cost.multiply_adds) / 1e6, 3));
    rows.back().push_back(percent(timing.share_of_peak(cost), 1));
  }
  print_table(rows, "rlllrrrr");
  print_line();
  print_line(text_of(fixed(1e3 * timing.median(), 3), " ms a run: the median of ", timing.seconds.size(),
                     ", the fastest being ", fixed(1e3 * timing.seconds[0], 3), " ms"));
  print_line(text_of(fixed(static_cast<double>(sum.multiply_adds) / 1e6, 2), " M multiply-adds, at ",
                     percent(timing.share_of_peak({timing.seconds[0], sum.multiply_adds}), 1),
                     " of the float32 peak measured here, ", fixed(timing.peak_rate / 1e9, 1), " G a second"));
}

int bench(const Arguments& arguments) {
  if (arguments.operands().empty()) wrong_usage("MODEL is missing");
  const std::optional<int64_t> runs = arguments.integer("--runs", 1, kMostRuns);
  const auto session = open_model(arguments.operands()[0], arguments);
  if (uses_board(arguments)) return bench_on_board(*session, arguments);
  if (const auto input = set_example_inputs(*session, arguments)) fail(ask_for_shape(*input));
  const Timing timing = measure(*session, runs, arguments.has("--deterministic"));
  const std::vector<StepFacts> steps = describe_steps(session->model());
  if (arguments.has("--json")) {
    print_json(to_json(timing, steps, *session));
  } else {
    print_timing(timing, steps);
  }
  return 0;
}

}  // namespace

Command bench_command() {
  const OptionList own = {
      {"--json", nullptr, "print JSON"},
      {"--runs", "N", "how many runs to time; by default, about a second's worth"},
  };
  return {"bench", "MODEL [NAME=FILE.npy...] [options]", "Times a model, and each of its steps",
          own + conversion_option_list() + runtime_option_list() + board_option_list(), bench};
}

}  // namespace mote::cli
