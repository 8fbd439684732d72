// Estimates only propose plans. What each one needs is measured, by writing it and having the runtime plan it.
#include "converter/bands/fit.h"

#include <algorithm>
#include <set>

#include "converter/bands/arrange.h"
#include "converter/convert.h"
#include "converter/host/fixed_layout.h"
#include "converter/write/write.h"
#include "runtime/core/model.h"

namespace mote::convert {
namespace {

// Each plan is estimated to need this share less than the one before.
constexpr uint64_t kRungs = 50;
// The smallest so many of each ladder are tried before giving up, whatever was asked for.
constexpr size_t kLastResorts = 4;
constexpr size_t kMostListed = 5;
// The searches take square time in the number of nodes.
constexpr size_t kMostNodes = 4000;

// The runtime's own tables are counted as on no host smaller, so that every host chooses the same plan.
constexpr uint64_t kModelBytes = 512;
constexpr uint64_t kTensorBytes = 88;
constexpr uint64_t kStepBytes = 240;
static_assert(sizeof(Model) <= kModelBytes && sizeof(TensorState) <= kTensorBytes && sizeof(StepState) <= kStepBytes);

uint64_t bookkeeping_bytes(const Model& model) {
  uint64_t pointers = model.file->slots()->size();
  for (const StepState& step : std::span(model.steps, model.step_count)) {
    pointers += step.input_count + step.program_input_count + step.output_count;
  }
  return kModelBytes + model.tensor_count * kTensorBytes + model.step_count * kStepBytes + pointers * sizeof(uint64_t);
}

// A fixed plan keeps it beside the rest.
uint64_t state_bytes(const Model& model) {
  uint64_t bytes = 0;
  for (const TensorState& tensor : std::span(model.tensors, model.tensor_count)) {
    if (tensor.is_state) bytes += round_up(tensor.bytes(), Heap::kAlignment);
  }
  return bytes;
}

// The first input that does not have one shape.
const Port* open_input(const Graph& graph) {
  const auto is_open = [](const Port& port) {
    return !port.type.shape || !port.type.containers.empty() || port.type.element == Type::kString ||
           std::ranges::any_of(*port.type.shape, [](const OnnxDim& dim) { return dim.size < 0; });
  };
  const auto found = std::ranges::find_if(graph.inputs, is_open);
  return found != graph.inputs.end() ? &*found : nullptr;
}

class Fitter {
 public:
  // Only the steps before the first branch, loop or shape that depends on data go in bands.
  explicit Fitter(Graph& graph) : graph_(graph), steps_(schedule(graph)), kept_(graph.main.results) {
    straight_ = steps_.size();
    for (size_t at = 0; at < steps_.size(); ++at) {
      if (steps_[at].node == nullptr || steps_[at].starts_block) straight_ = std::min(straight_, at);
      if (at >= straight_) std::ranges::copy_if(steps_[at].inputs, std::back_inserter(kept_), &Value::operator bool);
    }
    has_fixed_plan_ = graph.options.for_microcontroller && straight_ == steps_.size();
    for (size_t at = 0; at < straight_; ++at) {
      const ScheduledStep& step = steps_[at];
      // A step that looks at a shape must stay behind its tensor, and so must all that follows.
      if (step.node->primitive->reads_only_shapes) {
        for (const ScheduledStep& later : std::span(steps_).subspan(at)) {
          std::ranges::copy_if(later.inputs, std::back_inserter(kept_), &Value::operator bool);
        }
        straight_ = at;
      } else if (step.is_early) {
        early_.push_back(step);
        weightless_.insert(weightless_.end(), step.outputs.begin(), step.outputs.end());
      } else {
        nodes_.push_back(step.node);
      }
    }
    if (has_fixed_plan_) return;
    for (const Values* ports : {&graph.main.parameters, &graph.main.results}) {
      ports_.insert(ports_.end(), ports->begin(), ports->end());
    }
    weightless_.insert(weightless_.end(), ports_.begin(), ports_.end());
  }

  bool has_fixed_plan() const { return has_fixed_plan_; }

  struct Outcome {
    Bytes file;
    uint64_t arena = 0;
    Values obstacles;
  };

  // The cheapest that fits, or else the smallest.
  Outcome fit(uint64_t limit) {
    Outcome best = measure(write_model(graph_, steps_));
    if (best.arena <= limit || nodes_.size() > kMostNodes) return best;

    const std::vector<Candidate> candidates = list_candidates();
    const Candidate* last = nullptr;
    for (const Candidate& candidate : candidates) {
      // The estimate is seldom too high, and never by much.
      if (!candidate.is_last_resort && candidate.arena / 20 * 19 > limit) continue;
      if (last != nullptr && last->order == candidate.order && last->plan.estimate.cost == candidate.plan.estimate.cost)
        continue;
      last = &candidate;
      const std::deque<Node> nodes = candidate.choice->nodes_of(candidate.plan);

      Outcome outcome = measure(write_model(graph_, steps_with(nodes)));

      if (outcome.arena <= limit) return outcome;
      outcome.obstacles = candidate.choice->obstacles(candidate.plan);
      if (outcome.arena <= best.arena) best = std::move(outcome);
    }
    if (best.obstacles.empty()) best.obstacles = candidates[0].choice->obstacles(candidates[0].plan);
    best.obstacles.insert(best.obstacles.end(), ports_.begin(), ports_.end());
    return best;
  }

 private:
  struct Candidate {
    BandChoice* choice;
    BandChoice::Plan plan;
    // As estimated.
    uint64_t arena;
    size_t order;
    bool computes_twice;
    bool is_last_resort = false;
  };

  void add_ladder(const Nodes& nodes, size_t order, bool reuses_inputs, std::vector<Candidate>& candidates) {
    BandChoice& choice =
        choices_.emplace_back(nodes, kept_, weightless_, graph_.options.for_microcontroller, reuses_inputs);
    const size_t first = candidates.size();
    uint64_t port_bytes = 0;
    for (const Value port : ports_) port_bytes += bytes_in(port);
    uint64_t least = UINT64_MAX;
    for (uint64_t budget = UINT64_MAX; auto plan = choice.cheapest(budget);) {
      const auto [peak, cost, steps] = plan->estimate;
      const uint64_t arena = peak + port_bytes + (has_fixed_plan_ ? 0 : steps * (kStepBytes + kTensorBytes));
      // From here on the steps take more than they save, or are too many.
      least = std::min(least, arena);
      if (candidates.size() > first &&
          (arena > least + least / 4 || (has_fixed_plan_ && steps > kMostFixedTensors / 2)))
        break;
      candidates.push_back({&choice, std::move(*plan), arena, order, nodes.size() > nodes_.size()});
      if (peak == 0) break;
      budget = peak - peak / kRungs - 1;
    }
    const std::span ladder = std::span(candidates).subspan(first);
    std::ranges::stable_sort(ladder, {}, &Candidate::arena);
    for (Candidate& candidate : ladder.first(std::min(kLastResorts, ladder.size()))) candidate.is_last_resort = true;
  }

  // Cheapest first. They do not depend on the limit, so the least that is reported can also be asked for.
  std::vector<Candidate> list_candidates() {
    std::vector<Candidate> candidates;
    std::vector<Nodes> tried;
    const Nodes fed_apart = with_reductions_fed_apart(nodes_, added_);
    for (const Nodes& nodes : {nodes_, in_frugal_order(nodes_), in_frugal_order(fed_apart)}) {
      if (std::ranges::find(tried, nodes) != tried.end()) continue;
      tried.push_back(nodes);
      for (const bool reuses_inputs : {false, true}) add_ladder(nodes, tried.size(), reuses_inputs, candidates);
    }
    std::ranges::stable_sort(candidates, {}, [](const Candidate& candidate) {
      return std::pair(candidate.computes_twice, candidate.plan.estimate.cost);
    });
    return candidates;
  }

  std::vector<ScheduledStep> steps_with(const std::deque<Node>& nodes) const {
    std::vector<ScheduledStep> steps = early_;
    for (const Node& node : nodes) {
      steps.push_back({.node = &node, .inputs = node.inputs, .outputs = node.outputs, .origin = node.origin});
    }
    const size_t moved = steps.size() - straight_;
    for (ScheduledStep step : std::span(steps_).subspan(straight_)) {
      if (step.control == fb::Control::Jump || step.control == fb::Control::JumpUnless) step.target += moved;
      steps.push_back(std::move(step));
    }
    return steps;
  }

  // With one thread, and where the model branches or loops, for inputs of zeros.
  Outcome measure(Bytes file) const {
    const mote_options options = {.size = sizeof(mote_options), .frugal = graph_.options.for_microcontroller};
    Session session(file, &options);
    const Model& model = *session.model();
    give_zeros(session);
    if (!session.advance(1) && model.steps[0].block_end != model.step_count) session.advance();
    return {std::move(file), has_fixed_plan_ ? lay_out_fixed(model).bytes + state_bytes(model)
                                             : model.heap.peak() + bookkeeping_bytes(model)};
  }

  Graph& graph_;
  std::vector<ScheduledStep> steps_;
  // How many of those are in `early_` and `nodes_`.
  size_t straight_ = 0;
  bool has_fixed_plan_ = false;
  std::vector<ScheduledStep> early_;
  Nodes nodes_;
  Values kept_;
  // Those that have memory of their own.
  Values ports_;
  Values weightless_;
  std::deque<Node> added_;
  std::deque<BandChoice> choices_;
};

std::string name_of(const Graph& graph, Value value) {
  const auto parameter = std::ranges::find(graph.main.parameters, value);
  if (parameter != graph.main.parameters.end()) {
    return text_of("input \"", graph.inputs[parameter - graph.main.parameters.begin()].name, "\"");
  }
  return value->producer != nullptr ? "the result of " + describe(graph.origins[value->producer->origin])
                                    : "a part of a result";
}

}  // namespace

Bytes write_within_arena(Graph& graph) {
  const std::optional<uint64_t> limit = graph.options.max_arena;
  if (!limit && !graph.options.wanted_arena) return write_model(graph);
  if (const Port* port = open_input(graph)) {
    if (!limit) return write_model(graph);
    throw Error(ErrorCode::kInvalidOption,
                text_of("a limit on the arena needs inputs of numbers in fixed shapes, unlike \"", port->name, "\""));
  }
  Fitter fitter(graph);
  if (!limit) {
    // What keeps a model from being planned is for its runs to report.
    try {
      if (fitter.has_fixed_plan()) return fitter.fit(*graph.options.wanted_arena).file;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
    return write_model(graph);
  }

  Fitter::Outcome best = fitter.fit(*limit);
  if (best.arena <= *limit) return std::move(best.file);
  std::string message = text_of("the arena cannot be brought down to ", *limit, " bytes: the least is ", best.arena,
                                ". The largest tensors that must be whole at its peak:");
  std::ranges::stable_sort(best.obstacles, std::greater(), bytes_in);
  for (const Value value : std::span(best.obstacles).first(std::min(best.obstacles.size(), kMostListed))) {
    if (bytes_in(value) == 0) break;
    message +=
        text_of("\n  ", bytes_in(value), " bytes: ", name_of(graph, value), ", ", value.type(), " ", value.dims());
  }
  throw Error(ErrorCode::kLimitExceeded, message);
}

}  // namespace mote::convert
