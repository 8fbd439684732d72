// From one run to the next, most rows of a streamed tensor only move up by its hop. Those are kept as state. A layer
// computes the rest: its tail, which is new, and its head, which sees the padding above the window.
#include "converter/bands/stream.h"

#include <algorithm>
#include <deque>
#include <numeric>

#include "converter/bands/layer.h"
#include "converter/builders/packing.h"
#include "converter/convert.h"
#include "converter/graph/evaluate.h"
#include "converter/graph/params.h"
#include "format/contracts/bands.h"

namespace mote::convert {
namespace {

struct Streamed {
  Value value;
  int axis = 0;
  int64_t hop = 0;
  // The hop of the input that it comes from.
  int64_t input_hop = 0;
  // The rows that no padding reaches, which are the ones that move.
  Span steady;
  std::optional<RowLayer> layer;
  // What it is for a window of zeros.
  Array at_rest;

  // What streamed layers read of it: how often, up to where in the head, and from where in the tail.
  uint32_t uses = 0;
  int64_t head_end = 0;
  int64_t tail_begin = INT64_MAX;

  // Its rows up to the steady ones, and from `tail_begin` on.
  Value head;
  Value tail;

  int64_t rows() const { return value.dim(axis); }
  Span fresh() const { return {steady.end - hop, rows()}; }
};

Value emit_rows(Node node, Value like, int axis, int64_t rows) {
  return emit(std::move(node), like.type(), band_like(like, axis, rows).dims());
}

Value take(Value x, int axis, Span rows) {
  if (rows.size() == x.dim(axis)) return x;
  return emit_rows(make_node(slot::take_rows, {.x = x}, band_params(axis, rows.begin, rows.size())), x, axis,
                   rows.size());
}

Value append(Value x, int axis, Value fresh) {
  return emit_rows(make_node(slot::append_rows, {.x = x, .fresh = fresh}, band_params(axis, 0)), x, axis,
                   x.dim(axis) + fresh.dim(axis));
}

class Streamer {
 public:
  explicit Streamer(Graph& graph) : graph_(graph) {}

  std::vector<std::string> apply() {
    // Leaves exact counts of uses.
    graph_.rewrite([](Node&) { return Values{}; });
    for (const auto& [name, stream] : graph_.options.streams) add_input(name, stream);
    for (const Node* node : graph_.main.nodes) follow(*node);
    for (auto streamed = streamed_.rbegin(); streamed != streamed_.rend(); ++streamed) ask_for_rows(*streamed);

    Block prologue;
    graph_.build_in(prologue, [&] {
      for (Streamed& streamed : streamed_) build(streamed);
    });
    // Weights that are derived at load go first.
    std::vector<Node*>& nodes = graph_.main.nodes;
    const auto rest = std::ranges::stable_partition(
        nodes, [](const Node* node) { return node->kernel != nullptr && node->outputs[0].is_static(); });
    nodes.insert(rest.begin(), prologue.nodes.begin(), prologue.nodes.end());
    for (const Streamed& streamed : streamed_) {
      if (streamed.value->uses > streamed.uses) streamed.value->replacement = streamed.tail.operator->();
    }
    graph_.rewrite([](Node&) { return Values{}; });
    if (!saves_work_ && notes_.empty())
      notes_.emplace_back(
          "streaming keeps only the window: no convolution, pool or transform slides along it with rows to spare");
    return notes_;
  }

 private:
  Streamed* find(Value value) {
    const auto found = std::ranges::find(streamed_, value, &Streamed::value);
    return found != streamed_.end() ? &*found : nullptr;
  }

  void add_input(const std::string& name, Options::Stream stream) {
    const auto refuse = [&](const auto&... reason) {
      throw Error(ErrorCode::kInvalidOption, text_of("cannot stream \"", name, "\": ", reason...));
    };
    size_t part = 0;
    auto port = graph_.inputs.begin();
    for (; port != graph_.inputs.end() && port->name != name; ++port) part += port->part_count;
    if (port == graph_.inputs.end()) refuse("the model has no such input");
    const auto is_its_state = [&](const StatePair& pair) { return &graph_.inputs[pair.input] == &*port; };
    if (std::ranges::any_of(graph_.state, is_its_state)) refuse("it is state");
    Value& parameter = graph_.main.parameters[part];
    if (port->part_count != 1 || !port->type.containers.empty() || bytes_in(parameter) == 0) {
      refuse("its window must be a tensor of numbers, in a fixed shape");
    }
    if (stream.axis < -parameter.rank() || stream.axis >= parameter.rank())
      refuse("its shape ", parameter.dims(), " has no axis ", stream.axis);
    const auto axis = static_cast<int>(parameter.axis(stream.axis));
    const int64_t window = parameter.dim(axis);
    if (stream.hop < 1 || stream.hop > window)
      refuse("the hop must be from 1 to the window's ", window, ", not ", stream.hop);

    const Array zeros = Array::of_bytes(parameter.type(), parameter.dims(), Bytes(bytes_in(parameter)));
    Streamed& streamed =
        streamed_.emplace_back(Streamed{parameter, axis, stream.hop, stream.hop, {0, window}, {}, zeros});
    streamed.tail = parameter = band_like(parameter, axis, stream.hop);
    (*port->type.shape)[axis].size = stream.hop;
  }

  // A fast convolution rounds a row by where it is in the window.
  const Node& without_fast_convolution(const Node& node) {
    if (!node.is(kFastConv)) return node;
    Node& direct = direct_.emplace_back(node);
    direct.primitive = &kPackedConv;
    direct.kernel = &slot::conv_f32;
    direct.inputs.erase(direct.inputs.begin() + kFastConv.transformed);
    return direct;
  }

  void follow(const Node& given) {
    const auto first = std::ranges::find_if(given.inputs, [&](Value input) { return input && find(input) != nullptr; });
    if (first == given.inputs.end() || given.outputs.size() != 1 || !given.outputs[0]->ranked) return;
    const Streamed& source = *find(*first);
    const Node& node = without_fast_convolution(given);
    for (int axis = 0; axis < node.outputs[0].rank(); ++axis) {
      std::optional<RowLayer> layer = RowLayer::of(node, axis);
      if (layer && layer->axis() == axis && slides(*layer)) return add_layer(std::move(*layer), source);
    }
  }

  // Whether all that it reads either moves with its rows, or is the same for every row and run.
  bool slides(const RowLayer& layer) {
    const Values& inputs = layer.node().inputs;
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (!inputs[index]) continue;
      const Streamed* streamed = find(inputs[index]);
      if (streamed == nullptr && !inputs[index].is_static()) return false;
      if (layer.input_axis(index) != (streamed != nullptr ? streamed->axis : RowLayer::kWhole)) return false;
    }
    return layer.pace().has_value();
  }

  void add_layer(RowLayer layer, const Streamed& source) {
    const Node& node = layer.node();
    Streamed result = {node.outputs[0], layer.axis(), 0, source.input_hop, layer.unpadded()};
    std::vector<Array> inputs;
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      const Streamed* input = node.inputs[index] ? find(node.inputs[index]) : nullptr;
      if (input == nullptr) {
        inputs.push_back(node.inputs[index] ? node.inputs[index].array() : Array{});
        continue;
      }
      inputs.push_back(input->at_rest);
      const RowLayer::Pace pace = index == 0 ? *layer.pace() : RowLayer::Pace{};
      if (input->hop % pace.read != 0) return note_stride(node, *input, pace.read);
      const int64_t hop = input->hop / pace.read * pace.written;
      if (result.hop != 0 && hop != result.hop) return;
      result.hop = hop;
      Span& steady = result.steady;
      while (steady.size() > 0 && layer.source(index, {steady.begin, steady.begin + 1}).begin < input->steady.begin)
        ++steady.begin;
      while (steady.size() > 0 && layer.source(index, {steady.end - 1, steady.end}).end > input->steady.end)
        --steady.end;
    }
    if (result.steady.size() <= result.hop) return;
    saves_work_ |= node.primitive->rows == Rows::kWindow;
    result.at_rest = evaluate(node, inputs, {result.value.type()})[0];
    result.layer = std::move(layer);
    streamed_.push_back(std::move(result));
  }

  void note_stride(const Node& node, const Streamed& input, int64_t stride) {
    const int64_t unit = input.input_hop * stride / std::gcd(input.hop, input.input_hop * stride);
    notes_.push_back(text_of("a hop of ", input.input_hop, " saves nothing from ",
                             describe(graph_.origins[node.origin]), " on: its input moves by ", input.hop,
                             ", and its stride is ", stride, ". A hop of ", (input.input_hop / unit + 1) * unit,
                             ", or another multiple of ", unit, ", would"));
  }

  // Its readers have asked already.
  void ask_for_rows(Streamed& streamed) {
    const int64_t top = streamed.steady.begin;
    if (streamed.value->uses > streamed.uses || streamed.head_end > top || streamed.tail_begin < top) {
      streamed.head_end = top;
      streamed.tail_begin = 0;
    }
    streamed.tail_begin = std::min(streamed.tail_begin, streamed.fresh().begin);
    for (size_t index = 0; streamed.layer && index < streamed.layer->node().inputs.size(); ++index) {
      if (streamed.layer->input_axis(index) == RowLayer::kWhole) continue;
      Streamed& input = *find(streamed.layer->node().inputs[index]);
      ++input.uses;
      input.tail_begin = std::min(input.tail_begin, streamed.layer->source(index, streamed.fresh()).begin);
      if (streamed.head_end > 0) input.head_end = std::max(input.head_end, streamed.layer->source(index, {0, top}).end);
    }
  }

  Value compute(const Streamed& streamed, Span band) {
    const RowLayer& layer = *streamed.layer;
    Values inputs = layer.node().inputs;
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (layer.input_axis(index) == RowLayer::kWhole) continue;
      const Streamed& input = *find(inputs[index]);
      const Span rows = layer.source(index, band);
      const bool is_in_tail = rows.begin >= input.tail_begin;
      const int64_t first = is_in_tail ? input.tail_begin : 0;
      inputs[index] = take(is_in_tail ? input.tail : input.head, input.axis, {rows.begin - first, rows.end - first});
    }
    return emit_rows(layer.band(band, std::move(inputs)), streamed.value, streamed.axis, band.size());
  }

  void build(Streamed& streamed) {
    const int axis = streamed.axis;
    graph_.origin = streamed.layer ? streamed.layer->node().origin : 0;
    if (streamed.layer) streamed.tail = compute(streamed, streamed.fresh());
    const Span kept = {std::max(streamed.tail_begin, streamed.steady.begin), streamed.fresh().begin};
    if (kept.size() > 0) {
      const Value state = band_like(streamed.value, axis, kept.size());
      const Value at_rest = folded(take(constant(streamed.at_rest), axis, kept));
      streamed.tail = append(resumed(state, at_rest, axis), axis, streamed.tail);
      add_state(state, take(streamed.tail, axis, {streamed.hop, streamed.hop + kept.size()}));
    }
    if (streamed.head_end == 0) return;
    streamed.head = compute(streamed, {0, streamed.steady.begin});
    if (streamed.tail_begin == 0) streamed.tail = append(streamed.head, axis, streamed.tail);
  }

  // All state starts as zeros, which is seldom what a layer makes of zeros.
  Value resumed(Value state, Value at_rest, int axis) {
    if (std::ranges::all_of(*at_rest->bytes, [](uint8_t byte) { return byte == 0; })) return state;
    if (!started_) {
      started_ = graph_.parameter({Type::kBool, {1}});
      add_state(started_, constant(Array::of_bytes(Type::kBool, {1}, {1})));
    }
    const int64_t rows = state.dim(axis);
    const auto bytes_of = [&](Span span) { return *take(at_rest, axis, span).array().bytes; };
    const bool repeats = rows > 1 && bytes_of({0, rows - 1}) == bytes_of({1, rows});
    const Value first = repeats ? folded(take(at_rest, axis, {0, 1})) : at_rest;
    return emit_rows(
        make_node(slot::resume_rows, {.x = state, .started = started_, .first = first}, band_params(axis, 0)), state,
        axis, rows);
  }

  void add_state(Value input, Value output) {
    OnnxType type = {.element = input.type()};
    type.shape.emplace();
    for (const Dim dim : input.dims()) type.shape->push_back({dim});
    const size_t number = states_++;
    graph_.state.push_back({static_cast<uint32_t>(graph_.outputs.size()), static_cast<uint32_t>(graph_.inputs.size())});
    graph_.inputs.push_back({text_of("mote.stream.", number), type});
    graph_.outputs.push_back({text_of("mote.stream.", number, ".next"), type});
    graph_.main.parameters.push_back(input);
    Graph::add_result(graph_.main, output);
  }

  Graph& graph_;
  // Each after those that it reads.
  std::deque<Streamed> streamed_;
  std::deque<Node> direct_;
  Value started_;
  size_t states_ = 0;
  bool saves_work_ = false;
  std::vector<std::string> notes_;
};

}  // namespace

std::vector<std::string> stream_inputs(Graph& graph) {
  return graph.options.streams.empty() ? std::vector<std::string>() : Streamer(graph).apply();
}

}  // namespace mote::convert
